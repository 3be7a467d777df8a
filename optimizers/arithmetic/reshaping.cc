#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/algorithm/container.h>

#include "ops/dims.h"
#include "ops/element_order.h"
#include "ops/op_info.h"
#include "ops/shape_context.h"
#include "optimizers/arithmetic/rules.h"
#include "optimizers/constants/fold_shapes.h"

namespace grapnel {
namespace {

ElementOrder OrderOf(Rewriter& rewriter, Node node) {
  return ElementOrderOf(node,
                        [&](Output tensor) -> const Facts& { return rewriter.facts(tensor); });
}

// For two tensors with the same elements. The number of elements decides one unknown size, and
// where only axes of size one came and went, unknown sizes have kept their order.
bool HaveOneShape(const Shape& a, const Shape& b, ElementOrder order) {
  return a == b && a.has_rank() && (order >= ElementOrder::kSameButUnitAxes || ReshapeTarget(a));
}

bool BecomeReshape(Rewriter& rewriter, Node node, Output source) {
  std::optional<Tensor> target = ReshapeTarget(rewriter.shape(node.output()));
  return target &&
         rewriter.Replace(
             node, {"Reshape", {source, rewriter.AddConstant(node, "shape", *std::move(target))}});
}

bool IsShapeOf(Output shape, Output tensor) {
  return shape.node.op() == "Shape" && shape.node.input(0) == tensor;
}

// A reshape that only puts back the axes that a reduction dropped.
bool KeepReducedAxes(Rewriter& rewriter, Node reshape) {
  const Node reduction = reshape.input(0).node;
  if (!Is(reduction, Trait::kReduction) || !rewriter.HasOneUse(reduction.output()) ||
      !CanBypass(rewriter, reduction.output())) {
    return false;
  }
  const std::optional<Dims> axes = rewriter.ints(reduction.input(1));
  const Shape& input = rewriter.shape(reduction.input(0));
  if (!axes || !input.has_rank()) return false;
  Dims kept = input.dims();
  for (const int64_t each : *axes) {
    const std::optional<int> axis = NormalizeAxis(each, input.rank());
    if (!axis) return false;
    kept[*axis] = 1;
  }
  return HaveOneShape(Shape(kept), rewriter.shape(reshape.output()), OrderOf(rewriter, reshape)) &&
         rewriter.Replace(
             reshape,
             {reduction.op(), {reduction.input(0), reduction.input(1)}, {{"keep_dims", true}}});
}

bool ShortenReshapes(Rewriter& rewriter, Node node) {
  const ElementOrder order = OrderOf(rewriter, node);
  if (order == ElementOrder::kChanged) return false;
  const Output inner = node.input(0);
  const bool is_reshape = node.op() == "Reshape";
  if (order == ElementOrder::kSame || (is_reshape && IsShapeOf(node.input(1), inner)) ||
      HaveOneShape(rewriter.shape(inner), rewriter.shape(node.output()), order)) {
    return rewriter.Forward(node.output(), inner);
  }
  const ElementOrder inner_order =
      IsPure(inner.node) ? OrderOf(rewriter, inner.node) : ElementOrder::kChanged;
  // A reshape shares its input's buffer, so it does not matter when it reads a variable.
  if (inner_order != ElementOrder::kChanged &&
      (Is(inner.node, Trait::kReshapes) || CanBypass(rewriter, inner))) {
    const Output source = inner.node.input(0);
    if (HaveOneShape(rewriter.shape(source), rewriter.shape(node.output()),
                     std::min(order, inner_order))) {
      return rewriter.Forward(node.output(), source);
    }
    if (is_reshape) return rewriter.ReplaceInput({node, 0}, source);
    if (rewriter.HasOneUse(inner) && CanBypass(rewriter, inner) &&
        BecomeReshape(rewriter, node, source))
      return true;
  }
  return node.op() == "Transpose" && !rewriter.MayAliasVariable(inner) &&
         BecomeReshape(rewriter, node, inner);
}

// An Identity that stays for its name can do the reshaping itself.
bool TakeOverReshape(Rewriter& rewriter, Node identity) {
  const Node reshape = identity.input(0).node;
  if (!rewriter.IsPinned(identity) || !Is(reshape, Trait::kReshapes) || !IsPure(reshape) ||
      !rewriter.HasOneUse(reshape.output()) || reshape.device() != identity.device()) {
    return false;
  }
  const std::vector<Output> inputs(reshape.inputs().begin(), reshape.inputs().end());
  return rewriter.Replace(identity, {reshape.op(), inputs, reshape.attrs()});
}

std::optional<Dims> PermutationOf(Rewriter& rewriter, Output tensor) {
  if (tensor.node.op() != "Transpose") return std::nullopt;
  std::optional<Dims> permutation = rewriter.ints(tensor.node.input(1));
  return permutation && InverseOfPermutation(*permutation) ? permutation : std::nullopt;
}

bool MergeTransposes(Rewriter& rewriter, Node node) {
  const Output inner = node.input(0);
  std::optional<Dims> both = PermutationOf(rewriter, node.output());
  const std::optional<Dims> first = both ? PermutationOf(rewriter, inner) : std::nullopt;
  if (!first || first->size() != both->size() || !CanBypass(rewriter, inner)) return false;
  for (int64_t& axis : *both) axis = (*first)[axis];
  const Output source = inner.node.input(0);
  if (absl::c_is_sorted(*both)) return rewriter.Forward(node.output(), source);
  return rewriter.HasOneUse(inner) &&
         rewriter.Replace(
             node,
             {"Transpose", {source, rewriter.AddConstant(node, "perm", Tensor::IntVector(*both))}});
}

// A matrix product can read its operands transposed.
bool AbsorbTranspose(Rewriter& rewriter, Node product) {
  const bool is_batched = product.attr("adj_x").has_value();
  if (is_batched && IsComplex(product.output_type(0))) return false;
  for (const int index : {0, 1}) {
    const Output operand = product.input(index);
    std::optional<Dims> permutation = PermutationOf(rewriter, operand);
    if (!permutation || permutation->size() < 2) continue;
    std::swap(permutation->back(), (*permutation)[permutation->size() - 2]);
    if (!absl::c_is_sorted(*permutation) || !rewriter.HasOneUse(operand) ||
        !CanBypass(rewriter, operand))
      continue;
    const char* flag = is_batched ? (index == 0 ? "adj_x" : "adj_y")
                                  : (index == 0 ? "transpose_a" : "transpose_b");
    rewriter.graph().SetAttr(product, flag, !product.attr(flag).b());
    return rewriter.ReplaceInput({product, index}, operand.node.input(0));
  }
  return false;
}

}  // namespace

bool SimplifyReshaping(Rewriter& rewriter, Node node) {
  if (Is(node, Trait::kMatMul)) return AbsorbTranspose(rewriter, node);
  if (node.op() == "Identity") return TakeOverReshape(rewriter, node);
  return MergeTransposes(rewriter, node) || ShortenReshapes(rewriter, node) ||
         (Is(node, Trait::kReshapes) && KeepReducedAxes(rewriter, node));
}

}  // namespace grapnel
