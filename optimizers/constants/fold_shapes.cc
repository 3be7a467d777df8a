#include "optimizers/constants/fold_shapes.h"

#include <cstdint>
#include <utility>

#include <absl/algorithm/container.h>

namespace grapnel {
namespace {

// Reshape(x, [Shape(x)[0], 10]) is Reshape(x, [-1, 10]).
bool FoldReshapeTarget(Rewriter& rewriter, Node reshape) {
  if (rewriter.constant(reshape.input(1)) != nullptr) return false;
  std::optional<Tensor> target = ReshapeTarget(rewriter.shape(reshape.output()));
  return target &&
         rewriter.Replace(reshape, {"Reshape",
                                    {reshape.input(0),
                                     rewriter.AddConstant(reshape, "shape", *std::move(target))}});
}

}  // namespace

std::optional<Tensor> ReshapeTarget(const Shape& shape) {
  const Dims& dims = shape.dims();
  const int64_t unknown = absl::c_count(dims, kUnknownDim);
  if (!shape.has_rank() || unknown > (absl::c_linear_search(dims, 0) ? 0 : 1)) return std::nullopt;
  const bool is_small = absl::c_all_of(dims, [](int64_t size) { return size <= INT32_MAX; });
  return Tensor::IntVector(dims, is_small ? DataType::kInt32 : DataType::kInt64);
}

bool FoldPartlyKnownShape(Rewriter& rewriter, Node node) {
  return node.op() == "Reshape" && FoldReshapeTarget(rewriter, node);
}

}  // namespace grapnel
