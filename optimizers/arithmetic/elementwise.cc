#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "graph_view/model.h"
#include "ops/algebra.h"
#include "ops/kernel.h"
#include "ops/numbers.h"
#include "ops/op_info.h"
#include "optimizers/arithmetic/rules.h"

namespace grapnel {
namespace {

// Adding +0, or subtracting -0, turns -0 into +0.
bool MayDropZero(Rewriter& rewriter, ZeroSigns& signs, Node node, const Tensor& zero) {
  if (!IsFloating(zero.type()) && !IsComplex(zero.type())) return true;
  const bool is_exact =
      IsFloating(zero.type()) && std::signbit(zero.DoubleAt(0)) != (node.op() == "Sub");
  return is_exact || rewriter.options().fast_math || !signs.MayMatter(node);
}

bool DropNeutralOperand(Rewriter& rewriter, ZeroSigns& signs, Node node) {
  for (const int index : {1, 0}) {
    const std::optional<double> neutral = NeutralOperand(node, index);
    const std::optional<Tensor> value =
        neutral ? UniformOf(rewriter, node.input(index)) : std::nullopt;
    const Output kept = node.input(1 - index);
    if (value && IsNumber(*value, *neutral) && Absorbs(rewriter, kept, node.input(index)) &&
        (*neutral != 0 || MayDropZero(rewriter, signs, node, *value))) {
      return rewriter.Forward(node.output(), kept);
    }
  }
  return false;
}

bool DropZeroBias(Rewriter& rewriter, ZeroSigns& signs, Node node) {
  const std::optional<Tensor> bias = UniformOf(rewriter, node.input(1));
  return bias && IsNumber(*bias, 0) && MayDropZero(rewriter, signs, node, *bias) &&
         rewriter.Forward(node.output(), node.input(0));
}

bool DropZeroTerms(Rewriter& rewriter, ZeroSigns& signs, Node sum) {
  std::vector<Output> terms;
  std::optional<Tensor> zero;
  for (const Output term : sum.inputs()) {
    const std::optional<Tensor> value = UniformOf(rewriter, term);
    if (!value || !IsNumber(*value, 0)) {
      terms.push_back(term);
    } else if (!zero || !std::signbit(value->DoubleAt(0))) {
      zero = value;
    }
  }
  if (terms.empty() || (zero && !MayDropZero(rewriter, signs, sum, *zero))) return false;
  if (terms.size() == 1) return rewriter.Forward(sum.output(), terms[0]);
  return zero && rewriter.Replace(sum, {"AddN", terms});
}

bool DropRepeatedOp(Rewriter& rewriter, Node node) {
  const Output inner = node.input(0);
  if (Subsumes(inner.node, node)) return rewriter.Forward(node.output(), inner);
  if (Subsumes(node, inner.node)) {
    return rewriter.HasOneUse(inner) && CanBypass(rewriter, inner) &&
           rewriter.ReplaceInput({node, 0}, inner.node.input(0));
  }
  return Is(node, Trait::kInvolution) && inner.node.op() == node.op() &&
         CanBypass(rewriter, inner) && rewriter.Forward(node.output(), inner.node.input(0));
}

// x + -y is x - y, and x - -y is x + y.
bool AbsorbNegation(Rewriter& rewriter, Node node) {
  const bool adds = Is(node, Trait::kAdds);
  if (!adds && node.op() != "Sub") return false;
  for (int index = 1; index >= (adds ? 0 : 1); --index) {
    const Output negation = node.input(index);
    if (negation.node.op() != "Neg" || !rewriter.HasOneUse(negation) ||
        !CanBypass(rewriter, negation))
      continue;
    return rewriter.Replace(
        node, {adds ? "Sub" : "Add", {node.input(1 - index), negation.node.input(0)}});
  }
  return false;
}

bool NegateComparison(Rewriter& rewriter, Node negation) {
  const Output test = negation.input(0);
  const absl::string_view opposite = NegatedComparison(test.node);
  if (opposite.empty() || !rewriter.HasOneUse(test) || !CanBypass(rewriter, test)) return false;
  return rewriter.Replace(negation,
                          {opposite, {test.node.input(0), test.node.input(1)}, test.node.attrs()});
}

bool DecideSelect(Rewriter& rewriter, Node select) {
  const std::optional<Tensor> condition = UniformOf(rewriter, select.input(0));
  if (!condition && select.input(1) != select.input(2)) return false;
  const int taken = !condition || condition->IntAt(0) != 0 ? 1 : 2;
  const Output kept = select.input(taken), other = select.input(3 - taken);
  if (Is(select, Trait::kElementwise) && !(Absorbs(rewriter, kept, select.input(0)) &&
                                           (kept == other || Absorbs(rewriter, kept, other)))) {
    return false;
  }
  return rewriter.Forward(select.output(), kept);
}

// Maximum(x, a * x) for a slope a in (0, 1]. With a = 0 the product is NaN at infinity.
bool FindLeakyRelu(Rewriter& rewriter, Node maximum) {
  // A graph from before TensorFlow 1.14 may be meant for a runtime without the op.
  constexpr int kFirstProducer = 38;
  if (maximum.output_type(0) != DataType::kFloat ||
      maximum.graph().model().header().producer < kFirstProducer)
    return false;
  for (const int side : {0, 1}) {
    const Output x = maximum.input(side), product = maximum.input(1 - side);
    if (product.node.op() != "Mul" || !rewriter.HasOneUse(product) || !CanBypass(rewriter, product))
      continue;
    const int at = product.node.input(0) == x ? 0 : 1;
    const Tensor* slope = rewriter.constant(product.node.input(1 - at));
    if (product.node.input(at) != x || slope == nullptr || slope->rank() != 0) continue;
    const float alpha = slope->at<float>(0);
    if (std::isnormal(alpha) && alpha > 0 && alpha <= 1) {
      return rewriter.Replace(maximum, {"LeakyRelu", {x}, {{"alpha", alpha}}});
    }
  }
  return false;
}

bool SimplifyCast(Rewriter& rewriter, Node cast) {
  const Output inner = cast.input(0);
  const DataType middle = cast.expected_input_type(0), to = cast.output_type(0);
  if (middle == to) return rewriter.Forward(cast.output(), inner);
  if (inner.node.op() != "Cast" || !CanBypass(rewriter, inner) || cast.attr("Truncate").b())
    return false;
  const Output source = inner.node.input(0);
  const DataType from = inner.node.expected_input_type(0);
  if (!IsLossless(from, middle) || !IsOrdinaryNumber(to)) return false;
  if (from == to) return rewriter.Forward(cast.output(), source);
  // An integer wraps around where a float does not, and old runtimes lack casts between the halves.
  if (!IsFloating(from) && IsFloating(middle) && IsInteger(to) && !IsLossless(from, to))
    return false;
  if (IsFloating(from) && IsFloating(to) && SizeOf(from) == SizeOf(to)) return false;
  return rewriter.HasOneUse(inner) && rewriter.Replace(cast, {"Cast", {source}, {{"DstT", to}}});
}

// Whether (x op a) op b and x op (a op b) are equal for all x. Integers wrap around alike. A power
// of two rounds nothing, and overflows no sooner in the other order if both factors pull the same
// way.
bool RegroupsExactly(Node node, const Tensor& a, const Tensor& b) {
  if (IsInteger(a.type())) return true;
  if (node.op() != "Mul" || (a.type() != DataType::kFloat && a.type() != DataType::kDouble))
    return false;
  const auto all = [](const Tensor& factors, auto test) {
    for (int64_t i = 0; i < std::max<int64_t>(factors.stored_count(), 1); ++i) {
      if (!test(std::abs(factors.DoubleAt(i)))) return false;
    }
    return true;
  };
  const auto is_power_of_two = [](double x) {
    int exponent = 0;
    return std::frexp(x, &exponent) == 0.5;
  };
  const auto shrinks = [](double x) { return x == 0 || (x >= 0x1p-60 && x <= 1); };
  const auto grows = [](double x) { return x >= 1 && x <= 0x1p60; };
  return (all(a, is_power_of_two) || all(b, is_power_of_two)) &&
         ((all(a, shrinks) && all(b, shrinks)) || (all(a, grows) && all(b, grows)));
}

// (x op a) op b is x op (a op b), for constants a and b and a sum or a product.
bool RegroupConstants(Rewriter& rewriter, Node node) {
  const auto constant_index = [&](Node each) {
    return rewriter.constant(each.input(1)) != nullptr ? 1 : 0;
  };
  const bool adds = Is(node, Trait::kAdds);
  // Add also joins strings, which do not commute.
  if ((!adds && node.op() != "Mul") || !IsOrdinaryNumber(node.output_type(0))) return false;
  const int outer_at = constant_index(node);
  const Output inner = node.input(1 - outer_at);
  if (!(adds ? Is(inner.node, Trait::kAdds) : inner.node.op() == "Mul")) return false;
  const int inner_at = constant_index(inner.node);
  const Tensor* a = rewriter.constant(inner.node.input(inner_at));
  const Tensor* b = rewriter.constant(node.input(outer_at));
  if (a == nullptr || b == nullptr || !rewriter.HasOneUse(inner) || !CanBypass(rewriter, inner))
    return false;
  if (!rewriter.options().fast_math && !RegroupsExactly(node, *a, *b)) return false;
  const auto both = Evaluate(node, {*a, *b}, rewriter.options().max_fold_bytes);
  return both && rewriter.Replace(node, {node.op(),
                                         {inner.node.input(1 - inner_at),
                                          rewriter.AddConstant(node, "operand", both->front())}});
}

}  // namespace

bool SimplifyElementwise(Rewriter& rewriter, ZeroSigns& signs, Node node) {
  const absl::string_view op = node.op();
  if (op == "BiasAdd") return DropZeroBias(rewriter, signs, node);
  if (Is(node, Trait::kSelects)) return DecideSelect(rewriter, node);
  if (!Is(node, Trait::kElementwise)) return false;
  if (op == "AddN") return DropZeroTerms(rewriter, signs, node);
  if (op == "Cast") return SimplifyCast(rewriter, node);
  if (op == "Maximum") return FindLeakyRelu(rewriter, node);
  if (op == "LogicalNot" && NegateComparison(rewriter, node)) return true;
  if (node.num_inputs() == 1) return DropRepeatedOp(rewriter, node);
  return node.num_inputs() == 2 &&
         (DropNeutralOperand(rewriter, signs, node) || AbsorbNegation(rewriter, node) ||
          RegroupConstants(rewriter, node));
}

}  // namespace grapnel
