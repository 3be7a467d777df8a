// Rewrites that hold for real numbers, and for floats only up to rounding, overflow and NaN.

#include <cmath>
#include <optional>
#include <vector>

#include "ops/algebra.h"
#include "ops/numbers.h"
#include "ops/op_info.h"
#include "optimizers/arithmetic/rules.h"

namespace grapnel {
namespace {

bool MultiplyByReciprocal(Rewriter& rewriter, Node division) {
  const Output divisor = division.input(1);
  if (divisor.node.op() == "Sqrt" && rewriter.HasOneUse(divisor) && CanBypass(rewriter, divisor)) {
    const Node root = rewriter.Add(division, "rsqrt", {"Rsqrt", {divisor.node.input(0)}});
    return rewriter.Replace(division, {"Mul", {division.input(0), root.output()}});
  }
  const Tensor* value = rewriter.constant(divisor);
  if (value == nullptr || value->size() > rewriter.options().max_fold_bytes / SizeOf(value->type()))
    return false;
  std::vector<Real> factors(value->size());
  for (int64_t i = 0; i < value->size(); ++i) {
    factors[i] = RoundTo(value->type(), 1 / value->DoubleAt(i));
    if (!std::isnormal(factors[i]) || IsDenormal(value->type(), factors[i])) return false;
  }
  const Output factor =
      rewriter.AddConstant(division, "reciprocal", TensorOf(value->type(), value->dims(), factors));
  return rewriter.Replace(division, {"Mul", {division.input(0), factor}});
}

bool SimplifyPower(Rewriter& rewriter, Node power) {
  struct Case {
    double exponent;
    absl::string_view op;
  };
  for (const Case each : {Case{2, "Square"}, {0.5, "Sqrt"}, {-0.5, "Rsqrt"}, {-1, "Reciprocal"}}) {
    if (IsAll(rewriter, power.input(1), each.exponent) &&
        Absorbs(rewriter, power.input(0), power.input(1))) {
      return rewriter.Replace(power, {each.op, {power.input(0)}});
    }
  }
  return false;
}

bool MultiplyByZero(Rewriter& rewriter, Node product) {
  for (const int index : {0, 1}) {
    const Output zero = product.input(index), other = product.input(1 - index);
    if (!IsAll(rewriter, zero, 0)) continue;
    if (Absorbs(rewriter, zero, other)) return rewriter.Forward(product.output(), zero);
    if (Absorbs(rewriter, other, zero)) return rewriter.Replace(product, {"ZerosLike", {other}});
  }
  return false;
}

// The x of an `x + 1` that nothing else reads.
Output Incremented(Rewriter& rewriter, Output sum) {
  if (!Is(sum.node, Trait::kAdds) || !rewriter.HasOneUse(sum) || !CanBypass(rewriter, sum))
    return {};
  for (const int index : {0, 1}) {
    const Output one = sum.node.input(index), x = sum.node.input(1 - index);
    if (IsAll(rewriter, one, 1) && Absorbs(rewriter, x, one)) return x;
  }
  return {};
}

bool FindExpm1(Rewriter& rewriter, Node difference) {
  const Output power = difference.input(0), one = difference.input(1);
  return power.node.op() == "Exp" && rewriter.HasOneUse(power) && CanBypass(rewriter, power) &&
         IsAll(rewriter, one, 1) && Absorbs(rewriter, power, one) &&
         rewriter.Replace(difference, {"Expm1", {power.node.input(0)}});
}

}  // namespace

bool SimplifyInexactly(Rewriter& rewriter, Node node) {
  if (!Is(node, Trait::kElementwise) || !IsFloating(node.output_type(0))) return false;
  const Output first = node.input(0);
  if (Is(node, Trait::kDivides)) return MultiplyByReciprocal(rewriter, node);
  if (node.op() == "Pow") return SimplifyPower(rewriter, node);
  if (node.op() == "Sub") return FindExpm1(rewriter, node);
  if (node.op() == "Log") {
    const Output x = Incremented(rewriter, first);
    return x && rewriter.Replace(node, {"Log1p", {x}});
  }
  if (Is(node, Trait::kInverts) && Is(first.node, Trait::kInverts)) {
    return CanBypass(rewriter, first) && rewriter.Forward(node.output(), first.node.input(0));
  }
  return node.op() == "Mul" && MultiplyByZero(rewriter, node);
}

}  // namespace grapnel
