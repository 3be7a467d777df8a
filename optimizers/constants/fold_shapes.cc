#include "optimizers/constants/fold_shapes.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <absl/algorithm/container.h>

#include "analysis/symbolic_sizes.h"
#include "ops/dims.h"
#include "ops/op_info.h"

namespace grapnel {
namespace {

using Elements = std::vector<std::optional<Size>>;

// The axes along which an operand of the shape `own` is broadcast against one of the shape `other`.
std::optional<Dims> BroadcastAxes(const Elements& own, const Elements& other) {
  const int rank = static_cast<int>(std::max(own.size(), other.size()));
  Dims axes;
  for (int back = rank; back > 0; --back) {
    const auto at = [back](const Elements& shape) {
      return back <= shape.size() ? shape[shape.size() - back] : Size{1};
    };
    const std::optional<Size> size = at(own), others = at(other);
    const bool is_kept = (size && size->symbol == 0 && !size->Is(1)) || (size && size == others) ||
                         (others && others->Is(1));
    if (back > own.size() || (!is_kept && size && size->Is(1))) {
      axes.push_back(rank - back);
    } else if (!is_kept) {
      return std::nullopt;
    }
  }
  return axes;
}

// Whether only a Reshape sees the tensor, so that its axes of size one do not matter.
bool IsOnlyReshaped(const Rewriter& rewriter, Output tensor) {
  for (int step = 0; step < 2 && !rewriter.IsPinned(tensor.node) && tensor.readers().size() == 1;
       ++step) {
    const Input reader = tensor.readers().front();
    if (reader.node.op() == "Reshape") return reader.index == 0;
    if (reader.node.op() != "Neg") break;
    tensor = reader.node.output();
  }
  return false;
}

// In a Reshape of [n, 4, 6] to [n, -1, 2] the unknown sizes cancel, and the -1 is 12. TensorFlow
// finds the same for an n of zero, since it leaves empty axes out of that product.
Shape ReshapedShape(Rewriter& rewriter, Node reshape) {
  const Shape& inferred = rewriter.shape(reshape.output());
  const std::optional<std::vector<Size>>& input = rewriter.symbolic(reshape.input(0)).dims;
  const Elements& target = rewriter.symbolic(reshape.input(1)).elements;
  if (!input || target.size() != inferred.rank() || absl::c_count(target, Size{-1}) != 1)
    return inferred;
  std::vector<Size> left = *input;
  Dims from, to;
  for (const std::optional<Size>& size : target) {
    if (!size) return inferred;
    if (size->symbol == 0) {
      if (!size->Is(-1)) to.push_back(size->number);
    } else if (const auto twin = absl::c_find(left, *size); twin != left.end()) {
      left.erase(twin);
    } else {
      return inferred;
    }
  }
  for (const Size size : left) from.push_back(size.symbol == 0 ? size.number : kUnknownDim);
  const int64_t whole = ProductOfDims(from), rest = ProductOfDims(to);
  if (whole <= 0 || rest <= 0 || whole % rest != 0) return inferred;
  Dims dims = inferred.dims();
  dims[absl::c_find(target, Size{-1}) - target.begin()] = whole / rest;
  return Shape(std::move(dims));
}

bool FoldReshape(Rewriter& rewriter, Node reshape) {
  if (rewriter.constant(reshape.input(1)) != nullptr) return false;
  // Reshape(x, [Shape(x)[0], 10]) is Reshape(x, [-1, 10]).
  if (std::optional<Tensor> target = ReshapeTarget(ReshapedShape(rewriter, reshape))) {
    const Output sizes = rewriter.AddConstant(reshape, "shape", *std::move(target));
    return rewriter.Replace(reshape, {"Reshape", {reshape.input(0), sizes}});
  }
  const auto& dims = rewriter.symbolic(reshape.output()).dims;
  return dims && dims == rewriter.symbolic(reshape.input(0)).dims &&
         rewriter.Forward(reshape.output(), reshape.input(0));
}

// The gradient of a broadcasting op is Reshape(Sum(gradient, axes), shape of the operand), with the
// axes from BroadcastGradientArgs. Those include the axes where both operands have size one, which
// depends on the unknown sizes and makes no difference after the Reshape.
bool FoldGradientAxes(Rewriter& rewriter, Node sum) {
  const Output axes = sum.input(1);
  if (axes.node.op() != "BroadcastGradientArgs" || !IsOnlyReshaped(rewriter, sum.output()))
    return false;
  const Output own = axes.node.input(axes.port), other = axes.node.input(1 - axes.port);
  std::optional<Dims> broadcast = Dims();
  if (own != other && rewriter.shape(other).num_elements() != 0) {
    for (const Output shape : {own, other}) {
      if (rewriter.shape(shape).num_elements() != rewriter.symbolic(shape).elements.size())
        return false;
    }
    broadcast = BroadcastAxes(rewriter.symbolic(own).elements, rewriter.symbolic(other).elements);
  }
  if (!broadcast) return false;
  const Tensor value = Tensor::IntVector(*broadcast, axes.type());
  return rewriter.ReplaceInput({sum, 1}, rewriter.AddConstant(sum, "axes", value));
}

// Shape(Relu(x)) is Shape(x), which it can then share with other nodes.
bool ReadShapeUpstream(Rewriter& rewriter, Node reader) {
  const Output source = rewriter.symbolic(reader.input(0)).shaped_like;
  if (source == reader.input(0) || !source.node.alive() || !rewriter.IsFree(reader.input(0).node))
    return false;
  return rewriter.Replace(reader, {reader.op(), {source}, reader.attrs().Without("T")});
}

}  // namespace

bool FoldShapeArithmetic(Rewriter& rewriter, Node node) {
  if (node.op() == "Reshape") return FoldReshape(rewriter, node);
  if (node.op() == "Sum") return FoldGradientAxes(rewriter, node);
  return Is(node, Trait::kReadsShapeOnly) && node.num_inputs() == 1 &&
         ReadShapeUpstream(rewriter, node);
}

std::optional<Tensor> ReshapeTarget(const Shape& shape) {
  const Dims& dims = shape.dims();
  const int64_t unknown = absl::c_count(dims, kUnknownDim);
  if (!shape.has_rank() || unknown > (absl::c_linear_search(dims, 0) ? 0 : 1)) return std::nullopt;
  const bool is_small = absl::c_all_of(dims, [](int64_t size) { return size <= INT32_MAX; });
  return Tensor::IntVector(dims, is_small ? DataType::kInt32 : DataType::kInt64);
}

}  // namespace grapnel
