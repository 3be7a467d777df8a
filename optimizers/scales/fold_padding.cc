#include "optimizers/scales/fold_padding.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "ops/algebra.h"
#include "ops/dims.h"
#include "ops/linear.h"
#include "ops/op_info.h"

namespace grapnel {
namespace {

std::optional<Dims> ZeroPaddings(const Rewriter& rewriter, Node pad) {
  if (!Is(pad, Trait::kPads) || pad.attr("mode").has_value() || !IsPure(pad)) return std::nullopt;
  if (pad.num_inputs() > 2) {
    const Tensor* fill = rewriter.constant(pad.input(2));
    if (fill == nullptr || fill->rank() != 0 || !IsNumber(*fill, 0)) return std::nullopt;
  }
  return rewriter.ints(pad.input(1));
}

// Zeros after the last place of the window make no difference.
bool IsSamePadding(int64_t before, int64_t after, int64_t size, int64_t extent, int64_t stride) {
  if (stride == 1) return before == (extent - 1) / 2 && after == extent - 1 - before;
  const int64_t padded = SumOfDims(size, SumOfDims(before, after));
  if (size <= 0 || padded < extent) return false;
  const int64_t places = (size - 1) / stride + 1;
  const int64_t needed = std::max<int64_t>((places - 1) * stride - size + extent, 0);
  return before == needed / 2 && (padded - extent) / stride + 1 == places;
}

}  // namespace

bool FoldPadding(Rewriter& rewriter, Node convolution) {
  const std::optional<LinearOp> op = LinearOp::Of(convolution);
  if (!op || op->data != 0 || convolution.attr("padding").s() != "VALID") return false;
  const Node pad = convolution.input(0).node;
  const std::optional<Dims> paddings = ZeroPaddings(rewriter, pad);
  const std::vector<int64_t>& strides = convolution.attr("strides").list().ints;
  const std::vector<int64_t>& dilations = convolution.attr("dilations").list().ints;
  if (!paddings || paddings->size() != 2 * op->rank || strides.size() != op->rank ||
      dilations.size() != op->rank || rewriter.MayAliasVariable(pad.input(0))) {
    return false;
  }
  const Output weights = convolution.input(LinearOp::kWeights);
  const Tensor* known = rewriter.constant(weights);
  const Shape filter = known != nullptr ? known->shape() : rewriter.shape(weights);
  const int first_spatial = op->channels_first ? 2 : 1;
  for (int axis = 0; axis < op->rank; ++axis) {
    const int spatial = axis - first_spatial;
    const int64_t taps = spatial >= 0 && spatial < op->rank - 2 ? filter.dim(spatial) : 1;
    if (taps < 1 || strides[axis] < 1 || dilations[axis] < 1) return false;
    const int64_t extent = SumOfDims(ProductOfDims({taps - 1, dilations[axis]}), 1);
    const int64_t size = strides[axis] > 1 ? rewriter.shape(pad.input(0)).dim(axis) : kUnknownDim;
    if (extent < 1 || !IsSamePadding((*paddings)[2 * axis], (*paddings)[2 * axis + 1], size, extent,
                                     strides[axis])) {
      return false;
    }
  }
  return rewriter.Replace(
      convolution,
      {convolution.op(), {pad.input(0), weights}, convolution.attrs().With("padding", "SAME")});
}

}  // namespace grapnel
