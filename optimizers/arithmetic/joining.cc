#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/algorithm/container.h>
#include <absl/types/span.h>

#include "ops/op_info.h"
#include "ops/shape_context.h"
#include "ops/strided_slice.h"
#include "ops/tensor_builder.h"
#include "optimizers/arithmetic/rules.h"
#include "optimizers/cut.h"

namespace grapnel {
namespace {

// Both are axes of `tensor`.
bool IsSameAxis(Rewriter& rewriter, int64_t a, int64_t b, Output tensor) {
  if ((a < 0) == (b < 0)) return a == b;
  const int rank = rewriter.shape(tensor).rank();
  return NormalizeAxis(a, rank) && NormalizeAxis(a, rank) == NormalizeAxis(b, rank);
}

// Whether the parts begin with all outputs of one node, in their order.
bool StartsWithAllOutputs(absl::Span<const Output> parts) {
  const Node node = parts[0].node;
  const int count = node.num_outputs();
  if (parts[0].port != 0 || count < 1 || count > parts.size()) return false;
  for (int port = 0; port < count; ++port) {
    if (parts[port] != node.output(port)) return false;
  }
  return true;
}

bool Nests(Rewriter& rewriter, Output part, const Cut& outer) {
  const std::optional<Cut> inner = AsConcat(rewriter, part.node);
  return inner && rewriter.HasOneUse(part) && IsSameAxis(rewriter, inner->axis, outer.axis, part) &&
         CanBypass(rewriter, part);
}

std::vector<Output> Flattened(Rewriter& rewriter, const Cut& concat) {
  std::vector<Output> parts, stack(concat.data.rbegin(), concat.data.rend());
  while (!stack.empty()) {
    const Output part = stack.back();
    stack.pop_back();
    if (Nests(rewriter, part, concat)) {
      const absl::Span<const Output> inner = AsConcat(rewriter, part.node)->data;
      stack.insert(stack.end(), inner.rbegin(), inner.rend());
    } else {
      parts.push_back(part);
    }
  }
  return parts;
}

bool IsEmptyConstant(const Rewriter& rewriter, Output part, int64_t axis) {
  const Tensor* value = rewriter.constant(part);
  return value != nullptr && value->shape().dim(axis) == 0;
}

// One constant for all these constants. Empty if it would be too large.
std::optional<Tensor> Joined(const Rewriter& rewriter, absl::Span<const Output> parts,
                             int64_t axis) {
  std::vector<Tensor> values;
  int64_t bytes = 0;
  for (const Output part : parts) {
    const Tensor& value = values.emplace_back(*rewriter.constant(part));
    const int64_t width = SizeOf(value.type());
    if (width == 0 || value.size() > (rewriter.options().max_fold_bytes - bytes) / width)
      return std::nullopt;
    bytes += value.size() * width;
  }
  return Concatenated(values, axis);
}

// Puts split tensors back together, joins neighbouring constants, and drops empty parts.
std::vector<Output> Shortened(Rewriter& rewriter, Node node, const Cut& concat,
                              absl::Span<const Output> parts) {
  std::vector<Output> result;
  while (!parts.empty()) {
    const Output part = parts.front();
    const std::optional<Cut> split = AsSplit(rewriter, part.node);
    size_t taken = 1;
    if (split && StartsWithAllOutputs(parts) &&
        IsSameAxis(rewriter, split->axis, concat.axis, part) && CanBypass(rewriter, part)) {
      taken = part.node.num_outputs();
      result.push_back(split->data[0]);
    } else if (rewriter.constant(part) == nullptr) {
      result.push_back(part);
    } else if (!IsEmptyConstant(rewriter, part, concat.axis)) {
      while (taken < parts.size() && rewriter.constant(parts[taken]) != nullptr) ++taken;
      if (const auto joined =
              taken > 1 ? Joined(rewriter, parts.first(taken), concat.axis) : std::nullopt) {
        result.push_back(rewriter.AddConstant(node, "joined", *joined));
      } else {
        result.insert(result.end(), parts.begin(), parts.begin() + taken);
      }
    }
    parts.remove_prefix(taken);
  }
  return result;
}

bool SimplifyConcat(Rewriter& rewriter, Node node, const Cut& concat) {
  // The outermost of a chain does the work once.
  if (rewriter.HasOneUse(node.output())) {
    const std::optional<Cut> outer = AsConcat(rewriter, node.output().readers().front().node);
    if (outer && Nests(rewriter, node.output(), *outer)) return false;
  }
  std::vector<Output> parts = Shortened(rewriter, node, concat, Flattened(rewriter, concat));
  if (parts.size() == 1) return rewriter.Forward(node.output(), parts[0]);
  if (parts.empty() || absl::c_equal(parts, concat.data)) return false;
  parts.insert(Is(node, Trait::kAxisComesFirst) ? parts.begin() : parts.end(), concat.axis_input);
  return rewriter.Replace(node, {node.op(), std::move(parts)});
}

// The outputs of the node are these tensors.
bool ForwardAll(Rewriter& rewriter, Node node, absl::Span<const Output> span) {
  const std::vector<Output> parts(span.begin(), span.end());
  if (parts.size() == 1) return rewriter.Forward(node.output(), parts[0]);
  bool changed = false;
  for (const Output output : node.read_outputs())
    changed |= rewriter.Forward(output, parts[output.port]);
  return changed;
}

bool SimplifySplit(Rewriter& rewriter, Node node, const Cut& split) {
  if (node.num_outputs() == 1) return rewriter.Forward(node.output(), split.data[0]);
  const Output whole = split.data[0];
  const std::optional<Cut> concat = AsConcat(rewriter, whole.node);
  if (!concat || concat->data.size() != node.num_outputs() ||
      !IsSameAxis(rewriter, concat->axis, split.axis, whole) || !CanBypass(rewriter, whole)) {
    return false;
  }
  for (int port = 0; port < node.num_outputs(); ++port) {
    const int64_t size = rewriter.shape(concat->data[port]).dim(split.axis);
    if (size < 0 || size != rewriter.shape(node.output(port)).dim(split.axis)) return false;
  }
  return ForwardAll(rewriter, node, concat->data);
}

// One index along one axis of a tensor, with that axis dropped.
struct Element {
  Output of;
  int64_t axis;
  int64_t index;
};

std::optional<Element> ElementOfStridedSlice(Rewriter& rewriter, Node node) {
  if (node.attr("shrink_axis_mask").i() == 0) return std::nullopt;
  const Shape& input = rewriter.shape(node.input(0));
  const auto spec =
      DecodeStridedSlice(node, input.rank(), rewriter.facts(node.input(1)),
                         rewriter.facts(node.input(2)), rewriter.facts(node.input(3)));
  if (!spec || spec->result_axes.size() + 1 != input.rank()) return std::nullopt;
  std::optional<Element> element;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const SlicedAxis& sliced = spec->axes[axis];
    if (sliced.IsWhole(input.dim(axis))) continue;
    const std::optional<SliceRange> range = sliced.Range(input.dim(axis));
    if (element || !sliced.shrunk || !range) return std::nullopt;
    element = Element{node.input(0), axis, range->first};
  }
  return element;
}

std::optional<Element> ElementOf(Rewriter& rewriter, Output tensor) {
  const Node node = tensor.node;
  if (node.op() == "Unpack") return Element{node.input(0), node.attr("axis").i(), tensor.port};
  if (node.op() == "StridedSlice") return ElementOfStridedSlice(rewriter, node);
  if (!Is(node, Trait::kGathers) || node.attr("batch_dims").i() != 0) return std::nullopt;
  const Tensor* index = rewriter.constant(node.input(1));
  const std::optional<Dims> axis = node.num_inputs() > 2 ? rewriter.ints(node.input(2)) : Dims{0};
  if (index == nullptr || index->rank() != 0 || index->IntAt(0) < 0 || !axis || axis->size() != 1)
    return std::nullopt;
  return Element{node.input(0), axis->front(), index->IntAt(0)};
}

// Pack(x[0], x[1], ...) is x.
bool SimplifyPack(Rewriter& rewriter, Node pack) {
  const std::optional<Element> first = ElementOf(rewriter, pack.input(0));
  if (!first || !IsSameAxis(rewriter, first->axis, pack.attr("axis").i(), first->of)) return false;
  const Node source = pack.input(0).node;
  const int64_t count =
      source.op() == "Unpack" ? source.num_outputs() : rewriter.shape(first->of).dim(first->axis);
  if (count != pack.num_inputs()) return false;
  for (int i = 0; i < count; ++i) {
    const std::optional<Element> each = ElementOf(rewriter, pack.input(i));
    if (!each || each->of != first->of || each->axis != first->axis || each->index != i ||
        !CanBypass(rewriter, pack.input(i))) {
      return false;
    }
  }
  return rewriter.Forward(pack.output(), first->of);
}

// Pack(a, b)[1] is b.
bool PickFromPack(Rewriter& rewriter, Node node) {
  const Node pack = node.input(0).node;
  if (pack.op() != "Pack" || (node.op() == "Unpack" && node.num_outputs() != pack.num_inputs()))
    return false;
  const std::optional<Element> element = ElementOf(rewriter, node.output());
  if (!element || element->index >= pack.num_inputs() ||
      !IsSameAxis(rewriter, element->axis, pack.attr("axis").i(), pack.output())) {
    return false;
  }
  if (node.op() == "Unpack")
    return CanBypass(rewriter, pack.output()) && ForwardAll(rewriter, node, pack.inputs());
  const Output picked = pack.input(element->index);
  return !rewriter.MayAliasVariable(picked) && rewriter.Forward(node.output(), picked);
}

}  // namespace

bool SimplifyJoining(Rewriter& rewriter, Node node) {
  if (const std::optional<Cut> concat = AsConcat(rewriter, node))
    return SimplifyConcat(rewriter, node, *concat);
  if (const std::optional<Cut> split = AsSplit(rewriter, node))
    return SimplifySplit(rewriter, node, *split);
  return node.op() == "Pack" ? SimplifyPack(rewriter, node) : PickFromPack(rewriter, node);
}

}  // namespace grapnel
