#include <optional>

#include "ops/layout/rule.h"
#include "ops/layout/rules.h"

namespace grapnel::layout {
namespace {

std::optional<Carrier> CarrierAt(const LayoutRule& rule, Output tensor) {
  return CarrierOf(rule.facts(tensor).shape, BaseType(tensor.type()));
}

// Adds the ports for an input that becomes an output of the same shape.
bool Forward(LayoutRule& rule, int index, int port) {
  const std::optional<Carrier> carrier = CarrierAt(rule, rule.node().input(index));
  if (!carrier) return false;
  const Axes axes = rule.NewAxes(carrier->axes);
  rule.In(index, axes, carrier->form);
  rule.Out(port, axes, carrier->form);
  return true;
}

bool IsOneElement(const Shape& shape) { return shape.num_elements() == 1; }

}  // namespace

bool Elementwise(LayoutRule& rule) {
  const Node node = rule.node();
  const std::optional<Carrier> carrier = CarrierAt(rule, node.output());
  if (!carrier || node.num_outputs() != 1) return false;
  const Axes axes = rule.NewAxes(carrier->axes);
  rule.Out(0, axes, carrier->form);
  for (int i = 0; i < node.num_inputs(); ++i) {
    const Shape& shape = rule.shape(i);
    if (IsOneElement(shape) && shape.rank() < axes.size()) continue;
    if (carrier->form == Form::kImage) {
      rule.Broadcast(i, axes, shape.rank());
    } else if (shape == rule.output_shape()) {
      rule.In(i, axes, Form::kVector);
    } else {
      return false;
    }
  }
  return true;
}

bool FirstInputElementwise(LayoutRule& rule) { return Forward(rule, 0, 0); }

bool EachPortForwards(LayoutRule& rule) {
  for (int i = 0; i < rule.node().num_inputs(); ++i) {
    if (Forward(rule, i, i)) rule.NextPart();
  }
  return true;
}

bool ControlFlow(LayoutRule& rule) {
  const Node node = rule.node();
  if (!Forward(rule, 0, 0)) return false;
  const LayoutPort first = rule.part().ports[0];
  for (int port = 1; node.is_switch() && port < node.num_outputs(); ++port) {
    rule.Out(port, first.axes, first.form);
  }
  for (int i = 1; node.role() == Role::kMerge && i < node.num_inputs(); ++i) {
    if (CarrierAt(rule, node.input(i)) != CarrierAt(rule, node.input(0))) return false;
    rule.In(i, first.axes, first.form);
  }
  return true;
}

bool Select(LayoutRule& rule) {
  const int rank = rule.output_shape().rank();
  const int condition = rule.shape(0).rank();
  const Axes axes = rule.NewAxes(rank);
  if (axes.size() < 2 || condition < 0) return false;
  rule.Out(0, axes);
  rule.In(1, axes);
  rule.In(2, axes);
  // Unlike a broadcast operand, a condition of rank 1 runs along the first axis.
  if (condition == 1) rule.Require(axes[0], AxisRole::kLeading);
  if (condition > 1) rule.In(0, axes);
  return true;
}

bool EnsureShape(LayoutRule& rule) {
  if (!Forward(rule, 0, 0)) return false;
  if (rule.part().ports[0].form == Form::kImage) {
    rule.AttrEdit(LayoutEdit::Kind::kShapeAttr, 0, "shape");
  }
  return true;
}

bool AnyOrder(LayoutRule& rule) {
  rule.In(0, rule.NewAxes(rule.shape(0).rank()));
  return true;
}

}  // namespace grapnel::layout
