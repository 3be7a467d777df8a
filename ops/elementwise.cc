#include "ops/elementwise.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ops/dims.h"
#include "ops/layout/rules.h"
#include "ops/partial_values.h"
#include "ops/shape_context.h"

namespace grapnel {
namespace {

// Whether every input is stored as one value, and one of them stands for as many as the result has.
bool StaysOneValue(const KernelContext& c) {
  Shape shape = Shape::Scalar();
  int64_t largest = 0;
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (c.input(i).stored_count() > 1) return false;
    shape = Broadcast(shape, c.input(i).shape());
    largest = std::max(largest, c.input(i).size());
  }
  return largest > 1 && shape.num_elements() == largest;
}

// These apply the formula's treatment of denormals, and return false to refuse the value. Only some
// devices flush doubles.
bool Admit(Integer&, DataType, Denormals) { return true; }

bool Admit(Real& value, DataType type, Denormals denormals) {
  if (denormals == Denormals::kKept || !IsDenormal(type, value)) return true;
  value = std::copysign(0.0, value);
  return denormals == Denormals::kFlushed && type != DataType::kDouble;
}

// Kernels differ in what they make of complex infinities.
bool Admit(Complex& value, DataType type, Denormals denormals) {
  const DataType part = PartType(type);
  const auto is_plain = [&](Real x) {
    return std::isfinite(RoundTo(part, x)) && !IsDenormal(part, x);
  };
  return denormals == Denormals::kKept || (is_plain(value.real()) && is_plain(value.imag()));
}

template <typename N>
bool Apply(KernelContext& c, N (*function)(Operands<N>&), Denormals denormals) {
  if (function == nullptr) return false;
  const DataType result_type = c.node().output_type(0);
  const Denormals in_result = denormals == Denormals::kKept ? denormals : Denormals::kFlushed;
  Operands<N> v{.type = c.input(0).type(), .node = c.node()};
  N* const slots[] = {&v.x, &v.y, &v.z};
  return EmitElements(c, [&](const BroadcastWalk& walk, char* element) {
    for (int i = 0; i < c.num_inputs(); ++i) {
      *slots[i] = Load<N>(c.input(i), walk.offset(i));
      if (!Admit(*slots[i], v.type, denormals)) return false;
    }
    N result = function(v);
    if (v.refused || !Admit(result, result_type, in_result)) return false;
    Store(result, result_type, element);
    return true;
  });
}

}  // namespace

void BroadcastShape(ShapeContext& c) {
  Shape shape = Shape::Scalar();
  for (int i = 0; i < c.num_inputs(); ++i) shape = Broadcast(shape, c.shape(i));
  c.Set(0, std::move(shape));
  MapPartialValues(c);
}

void CommonShape(ShapeContext& c) {
  std::optional<Shape> shape = Shape();
  for (int i = 0; i < c.num_inputs() && shape; ++i) shape = Meet(*shape, c.shape(i));
  if (!shape) return;
  c.Set(0, *std::move(shape));
  MapPartialValues(c);
}

BroadcastWalk WalkInputs(const KernelContext& c, const Dims& dims) {
  std::vector<Dims> operands;
  for (int i = 0; i < c.num_inputs(); ++i) operands.push_back(c.input(i).dims());
  return BroadcastWalk(dims, operands);
}

bool EmitElements(KernelContext& c, absl::FunctionRef<bool(const BroadcastWalk&, char*)> element) {
  const DataType type = c.node().output_type(0);
  const int width = SizeOf(type);
  const bool one_value = StaysOneValue(c);
  const std::optional<Dims> dims = one_value ? c.InferredDims() : c.OutputDims();
  if (!dims || width == 0) return false;
  BroadcastWalk walk = WalkInputs(c, *dims);
  if (one_value) {
    std::string bytes(width, '\0');
    return element(walk, bytes.data()) &&
           c.Emit(Tensor::FromBytes(type, *dims, SharedBytes::Own(std::move(bytes))));
  }
  TensorBuffer result(type, *dims);
  for (int64_t i = 0, count = ProductOfDims(*dims); i < count; ++i, walk.Next()) {
    if (!element(walk, result.bytes() + i * width)) return false;
  }
  return c.Emit(std::move(result).Finish());
}

bool ApplyFormula(KernelContext& c, const Formula& formula) {
  const DataType type = c.input(0).type();
  if (IsComplex(type) || IsComplex(c.node().output_type(0))) {
    return Apply(c, formula.complex, formula.denormals);
  }
  if (IsFloating(type)) return Apply(c, formula.real, formula.denormals);
  return (IsInteger(type) || type == DataType::kBool) &&
         Apply(c, formula.integer, formula.denormals);
}

OpTable::Entry DefineElementwise(OpTable& ops, std::initializer_list<absl::string_view> names,
                                 ShapeFn shape, KernelFn kernel) {
  return ops.Define(names)
      .Traits({Trait::kElementwise})
      .Shape(shape)
      .Kernel(kernel)
      .Layout(layout::Elementwise);
}

}  // namespace grapnel
