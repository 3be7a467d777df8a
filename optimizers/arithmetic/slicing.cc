#include <cstdint>
#include <optional>
#include <vector>

#include <absl/algorithm/container.h>

#include "ops/dims.h"
#include "ops/numbers.h"
#include "ops/op_info.h"
#include "ops/strided_slice.h"
#include "ops/tensor_builder.h"
#include "optimizers/arithmetic/rules.h"

namespace grapnel {
namespace {

// A block of a tensor, as Slice spells it: a size of -1 runs to the end.
struct Block {
  Dims begin;
  Dims size;
};

std::optional<Block> BlockOfStridedSlice(Rewriter& rewriter, Node node) {
  const Shape& input = rewriter.shape(node.input(0));
  const auto spec =
      DecodeStridedSlice(node, input.rank(), rewriter.facts(node.input(1)),
                         rewriter.facts(node.input(2)), rewriter.facts(node.input(3)));
  if (!spec || spec->result_axes.size() != input.rank()) return std::nullopt;
  Block block;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const SlicedAxis& sliced = spec->axes[axis];
    std::optional<SliceRange> range = sliced.Range(input.dim(axis));
    if (!range && sliced.IsWhole(kUnknownDim)) range = SliceRange{0, 1, -1};
    if (!range || range->stride != 1 || spec->result_axes[axis] != axis) return std::nullopt;
    block.begin.push_back(range->first);
    block.size.push_back(range->count);
  }
  return block;
}

std::optional<Block> BlockOf(Rewriter& rewriter, Node slice) {
  if (slice.op() != "Slice") return BlockOfStridedSlice(rewriter, slice);
  const std::optional<Dims> begin = rewriter.ints(slice.input(1));
  const std::optional<Dims> size = rewriter.ints(slice.input(2));
  if (!begin || !size || begin->size() != size->size()) return std::nullopt;
  for (int axis = 0; axis < begin->size(); ++axis) {
    if ((*begin)[axis] < 0 || (*size)[axis] < -1) return std::nullopt;
  }
  return Block{*begin, *size};
}

bool FitsInt32(const Dims& values) {
  return absl::c_all_of(values, [](int64_t value) { return value <= INT32_MAX; });
}

bool MergeSlices(Rewriter& rewriter, Node node) {
  const Output inner = node.input(0);
  if (!Is(inner.node, Trait::kSlices) || !rewriter.HasOneUse(inner) || !CanBypass(rewriter, inner))
    return false;
  // Slice has kernels for fewer types than StridedSlice.
  if (!IsOrdinaryNumber(inner.type()) && inner.type() != DataType::kString) return false;
  const std::optional<Block> first = BlockOf(rewriter, inner.node);
  std::optional<Block> both = BlockOf(rewriter, node);
  if (!first || !both || first->begin.size() != both->begin.size()) return false;
  for (int axis = 0; axis < both->begin.size(); ++axis) {
    int64_t &begin = both->begin[axis], &size = both->size[axis];
    const int64_t available = first->size[axis];
    if (available >= 0 && (begin > available || size > available - begin)) return false;
    if (available >= 0 && size < 0) size = available - begin;
    begin = SumOfDims(begin, first->begin[axis]);
    if (begin < 0) return false;
  }
  if (!FitsInt32(both->begin) || !FitsInt32(both->size)) return false;
  return rewriter.Replace(
      node,
      {"Slice",
       {inner.node.input(0), rewriter.AddConstant(node, "begin", Tensor::IntVector(both->begin)),
        rewriter.AddConstant(node, "size", Tensor::IntVector(both->size))}});
}

// Empty for a mirror, and for a value that is not constant.
std::optional<Tensor> PaddingValue(const Rewriter& rewriter, Node pad) {
  if (!Is(pad, Trait::kPads) || pad.attr("mode").has_value()) return std::nullopt;
  return pad.num_inputs() > 2 ? UniformOf(rewriter, pad.input(2)) : ZeroOf(pad.output_type(0));
}

bool MergePads(Rewriter& rewriter, Node node) {
  const Output inner = node.input(0);
  const std::optional<Tensor> value = PaddingValue(rewriter, inner.node);
  if (!value || value != PaddingValue(rewriter, node) || !rewriter.HasOneUse(inner) ||
      !CanBypass(rewriter, inner)) {
    return false;
  }
  const std::optional<Dims> first = rewriter.ints(inner.node.input(1));
  std::optional<Dims> both = rewriter.ints(node.input(1));
  if (!first || !both || first->size() != both->size()) return false;
  for (int i = 0; i < both->size(); ++i) (*both)[i] = SumOfDims((*both)[i], (*first)[i]);
  if (absl::c_linear_search(*both, kUnknownDim) || !FitsInt32(*both)) return false;
  const Tensor paddings =
      Tensor::FromInts(DataType::kInt32, rewriter.constant(node.input(1))->dims(), *both);
  std::vector<Output> inputs = {inner.node.input(0),
                                rewriter.AddConstant(node, "paddings", paddings)};
  if (node.num_inputs() > 2) inputs.push_back(node.input(2));
  return rewriter.Replace(node, {node.op(), inputs});
}

}  // namespace

bool SimplifySlicing(Rewriter& rewriter, Node node) {
  if (Is(node, Trait::kSlices)) return MergeSlices(rewriter, node);
  return Is(node, Trait::kPads) && MergePads(rewriter, node);
}

}  // namespace grapnel
