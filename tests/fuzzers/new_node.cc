#include "tests/fuzzers/new_node.h"

#include <algorithm>
#include <string>
#include <utility>

#include <absl/algorithm/container.h>

#include "graph_view/codec.h"
#include "graph_view/model.h"
#include "ops/op_info.h"

namespace grapnel {
namespace {

// An op that passes rewrite is drawn far more often than one that only has a shape function.
std::vector<int> WeightedOps() {
  std::vector<int> ops;
  for (int index = 0; index < RegisteredOpCount(); ++index) {
    const OpInfo& info = InfoOfRegisteredOp(index);
    const int rewritten = info.Has(Trait::kElementwise) ? 3 : 12;
    const int weight = info.kernel != nullptr || info.layout != nullptr ? rewritten
                       : info.shape != nullptr                          ? 1
                                                                        : 0;
    ops.insert(ops.end(), weight, index);
  }
  return ops;
}

AttrList AllowedValues(const AttrSignature& attr) {
  if (!attr.allowed_values) return {};
  return DecodeAttrValue(SharedBytes::Own(*attr.allowed_values))->list();
}

AttrValue ValueFor(Dice& dice, const AttrSignature& attr, DataType wanted) {
  const AttrList allowed = AllowedValues(attr);
  const auto type = [&] {
    if (allowed.types.empty()) return dice.OneIn(4) ? dice.Type() : wanted;
    return absl::c_linear_search(allowed.types, wanted) ? wanted : dice.Pick(allowed.types);
  };
  const int64_t count = std::max<int64_t>(attr.minimum.value_or(0), 1 + dice.Below(3));
  if (attr.type == "type") return type();
  if (attr.type == "int") return attr.minimum ? count : dice.Integer();
  if (attr.type == "float") return 0.5F;
  if (attr.type == "bool") return dice.OneIn(2);
  if (attr.type == "shape") return dice.PartialShape();
  if (attr.type == "tensor") return dice.TensorOf(wanted);
  if (attr.type == "string") return allowed.strings.empty() ? "a" : dice.Pick(allowed.strings);
  if (attr.type == "list(type)") return AttrValue::Types(std::vector(count, type()));
  if (attr.type == "list(shape)") return AttrValue::Shapes(std::vector(count, dice.PartialShape()));
  if (attr.type != "list(int)") return AttrList();
  return AttrValue::Ints(std::vector<int64_t>(attr.minimum.value_or(4), 1));
}

}  // namespace

Node AddRandomNode(Dice& dice, Output first, const std::vector<Output>& tensors, Node anchor) {
  static const std::vector<int> ops = WeightedOps();
  const OpSignature& op = RegisteredOpSignature(dice.Pick(ops));
  const DataType type =
      first.type() == DataType::kInvalid ? DataType::kFloat : BaseType(first.type());
  std::vector<Attr> attrs;
  for (const AttrSignature& attr : op.attrs) {
    if (attr.default_value && !dice.OneIn(4)) continue;
    attrs.push_back({attr.name, ValueFor(dice, attr, type)});
  }
  Graph& graph = first.node.graph();
  const std::vector<Node> controls = anchor ? std::vector{anchor} : std::vector<Node>();
  const Node node = graph.AddNode("n", {op.name, {}, AttrMap(std::move(attrs))});

  constexpr int kMaxInputs = 32;
  std::vector<Output> inputs;
  for (int i = 0; i < std::min(node.num_expected_inputs(), kMaxInputs); ++i) {
    const DataType wanted = BaseType(node.expected_input_type(i));
    std::vector<Output> fitting = tensors;
    std::erase_if(fitting, [&](Output tensor) { return BaseType(tensor.type()) != wanted; });
    if (wanted == type && (!absl::c_linear_search(inputs, first) || dice.OneIn(4))) {
      inputs.push_back(first);
    } else if (!fitting.empty() && (SizeOf(wanted) == 0 || dice.OneIn(3))) {
      inputs.push_back(dice.Pick(fitting));
    } else {
      inputs.push_back(
          graph.AddNode("c", NodeSpec::Const(dice.TensorOf(wanted), controls)).output());
    }
  }
  graph.SetInputs(node, inputs);
  return node;
}

}  // namespace grapnel
