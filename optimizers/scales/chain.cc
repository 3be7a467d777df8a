#include "optimizers/scales/chain.h"

#include <optional>
#include <utility>

#include <absl/algorithm/container.h>

#include "ops/numbers.h"
#include "ops/op_info.h"

namespace grapnel {
namespace {

// Whether nothing needs more of the node than its first output.
bool OnlyFirstOutputMatters(const Rewriter& rewriter, Node node) {
  return node.num_outputs() == 1 || (node.num_readers() == node.output().readers().size() &&
                                     !rewriter.context().pins().ReachesLaterOutputs(node));
}

bool MayChange(const Rewriter& rewriter, Output tensor) {
  return tensor.node.num_readers() == 1 && tensor.readers().size() == 1 &&
         !rewriter.IsPinned(tensor.node);
}

// A shift that wipes out half of a fraction's digits may be meant to round, as in `x + c - c`.
bool MayRound(const ChannelAffine& step, DataType type) {
  return !step.scales() && absl::c_all_of(step.shift, [&](double shift) {
    return shift != 0 && RoundTo(type, shift + 1 / shift) == RoundTo(type, shift);
  });
}

// Whether `step` can join the steps before it. A guard such as `+ 1e-10` must not vanish in a bias.
bool CanJoin(const ChannelAffine& before, const ChannelAffine& step, const ChannelAffine& both,
             DataType type) {
  if (MayRound(step, type)) return false;
  const bool is_guard = !step.scales() && step.shifts() &&
                        absl::c_count(step.shift, step.shift[0]) == step.shift.size();
  for (size_t i = 0; i < both.shift.size(); ++i) {
    if (is_guard && RoundTo(type, both.shift[i]) == RoundTo(type, before.shift[i])) return false;
  }
  return both.IsFinite(type);
}

// As an Identity first, so that a batch norm is gone even where a node must stay in its place.
void Skip(Rewriter& rewriter, Input input) {
  const Output source = input.source();
  rewriter.Replace(input.node, {"Identity", {source}});
  rewriter.Forward(input.node.output(), source);
}

}  // namespace

AffineChain AffineChain::After(Rewriter& rewriter, Output tensor, ChannelAxis channels,
                               bool shifts_only) {
  const auto constant = [&](Output each) { return rewriter.constant(each); };
  const auto shape = [&](Output each) -> const Shape& { return rewriter.shape(each); };
  AffineChain chain(channels.size);
  while (MayChange(rewriter, tensor)) {
    const Input input = tensor.readers().front();
    if (!IsPure(input.node)) break;
    if (const auto step = ChannelAffine::Of(input, channels, constant)) {
      ChannelAffine both = chain.total_.Then(*step);
      if ((shifts_only && step->scales()) || !OnlyFirstOutputMatters(rewriter, input.node) ||
          !CanJoin(chain.total_, *step, both, tensor.type())) {
        break;
      }
      chain.total_ = std::move(both);
      chain.steps_.push_back({input, channels});
    } else if (const auto moved = ChannelsAfterMove(input, channels, constant, shape)) {
      channels = *moved;
    } else {
      break;
    }
    tensor = input.node.output();
  }
  return chain;
}

AffineChain AffineChain::Before(Rewriter& rewriter, Output tensor, ChannelAxis channels) {
  const auto constant = [&](Output each) { return rewriter.constant(each); };
  AffineChain chain(channels.size);
  while (MayChange(rewriter, tensor) && tensor.node.num_inputs() == 2 && IsPure(tensor.node)) {
    const Input input = {tensor.node, constant(tensor.node.input(1)) != nullptr ? 0 : 1};
    const std::optional<ChannelAffine> step = ChannelAffine::Of(input, channels, constant);
    if (!step || step->shifts() || !step->scales()) break;
    // The constant must not be what gives the product its shape.
    const Tensor& factor = *constant(tensor.node.input(1 - input.index));
    tensor = input.source();
    if (factor.rank() > 0 && (rewriter.shape(tensor).rank() != channels.rank ||
                              rewriter.shape(tensor).dim(channels.axis) != channels.size)) {
      break;
    }
    if (rewriter.MayAliasVariable(tensor)) break;
    chain.total_ = step->Then(chain.total_);
    chain.steps_.push_back({input, channels});
  }
  absl::c_reverse(chain.steps_);
  return chain;
}

NodeSpec AffineChain::ShiftSpec(Rewriter& rewriter, const Step& step) const {
  const Output source = step.input.source();
  const auto bias = [&](const Dims& dims) {
    return rewriter.AddConstant(step.input.node, "bias",
                                Tensor::FromDoubles(source.type(), dims, total_.shift));
  };
  const ChannelAxis channels = step.channels;
  if (channels.is_last() && channels.rank >= 2 && channels.rank <= 5) {
    return {"BiasAdd", {source, bias({channels.size})}, {{"data_format", "NHWC"}}};
  }
  // Old runtimes take that format only for images, and only where they take it for other ops.
  if (channels.axis == 1 && channels.rank == 4 &&
      (HasChannelsFirst(step.input.node) || HasChannelsFirst(source.node))) {
    return {"BiasAdd", {source, bias({channels.size})}, {{"data_format", "NCHW"}}};
  }
  Dims dims(channels.rank - channels.axis, 1);
  dims[0] = channels.size;
  return {"Add", {source, bias(dims)}};
}

bool AffineChain::ReduceToShift(Rewriter& rewriter) const {
  // The shift goes next to the op before it, where runtimes fuse it, under the last name there.
  int holder = 0;
  while (holder + 1 < size() &&
         steps_[holder + 1].input.source().node == steps_[holder].input.node) {
    ++holder;
  }
  for (int i = 0; i < size(); ++i) {
    if (i == holder && total_.shifts()) {
      rewriter.Replace(steps_[i].input.node, ShiftSpec(rewriter, steps_[i]));
    } else {
      Skip(rewriter, steps_[i].input);
    }
  }
  return size() > 0;
}

void AffineChain::Remove(Rewriter& rewriter) const {
  for (const Step& step : steps_) Skip(rewriter, step.input);
}

}  // namespace grapnel
