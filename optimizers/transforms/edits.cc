#include <string>
#include <utility>
#include <vector>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include "analysis/verifier.h"
#include "graph_view/sort.h"
#include "optimizers/colocation.h"
#include "optimizers/transforms/steps.h"

namespace grapnel::transforms {
namespace {

absl::Status EditNodes(const Model& model, absl::FunctionRef<void(Graph&, Node)> edit) {
  for (Graph* graph : model.graphs()) {
    for (const Node node : graph->nodes()) {
      if (!node.is_function_end()) edit(*graph, node);
    }
  }
  return absl::OkStatus();
}

// Whether the node's first input can stand in for it without breaking the graph.
bool CanBypass(Node node, int64_t max_inputs) {
  if (node.num_inputs() == 0 || node.num_inputs() + node.controls().size() > max_inputs) {
    return false;
  }
  const Output source = node.input(0);
  const DataType type = BaseType(node.output_type(0));
  const bool changes_type = type != DataType::kInvalid && source.type() != DataType::kInvalid &&
                            type != BaseType(source.type());
  // A control edge from a Switch fires in both branches, and a Merge does not wait for one.
  const bool is_pivot = source.node.is_switch() && !node.control_readers().empty();
  const bool guards_merge =
      !node.controls().empty() && absl::c_any_of(node.readers(), [](Input reader) {
        return reader.node.role() == Role::kMerge;
      });
  return source.node != node && !changes_type && !is_pivot && !guards_merge &&
         absl::c_all_of(node.read_outputs(), [](Output output) { return output.port == 0; });
}

void Bypass(Graph& graph, Node node) {
  const Output source = node.input(0);
  std::vector<Node> readers(node.control_readers().begin(), node.control_readers().end());
  graph.RedirectControlReaders(node, source.node);
  for (const Input reader : node.readers()) readers.push_back(reader.node);
  for (const Node control : std::vector(node.controls().begin(), node.controls().end())) {
    for (const Node reader : readers) graph.AddControl(control, reader);
  }
  graph.RedirectReaders(node.output(), source);
  graph.RemoveNode(node);
}

}  // namespace

absl::Status RemoveNodes(const TransformCall& call, TransformContext& context) {
  const std::vector<std::string> ops = call.All("op");
  if (ops.empty()) return call.One("op").status();
  const absl::StatusOr<int64_t> max_inputs = call.Int("max_inputs", 1, 1);
  if (!max_inputs.ok()) return max_inputs.status();
  absl::flat_hash_set<absl::string_view> named;
  for (const TensorName& tensor : context.inputs) named.insert(tensor.node);
  for (const TensorName& tensor : context.outputs) named.insert(tensor.node);
  Graph& graph = context.model.main();
  for (const Node node : TopologicalOrder(graph)) {
    if (absl::c_linear_search(ops, node.op()) && !named.contains(node.name()) &&
        CanBypass(node, *max_inputs)) {
      Bypass(graph, node);
    }
  }
  DropDanglingColocation(graph);
  return absl::OkStatus();
}

// Every graph is written in this order, if it has one.
absl::Status SortByExecutionOrder(const TransformCall& /*call*/, TransformContext& context) {
  if (!HasIllegalCycle(context.model.main())) return absl::OkStatus();
  context.faults = FindStructuralErrors(context.model.main());
  return absl::InvalidArgumentError("the graph has a cycle that is not a loop");
}

absl::Status AddDefaultAttributes(const TransformCall& /*call*/, TransformContext& context) {
  return EditNodes(context.model, [](Graph& graph, Node node) {
    std::vector<Attr> attrs(node.op_type().defaults.begin(), node.op_type().defaults.end());
    attrs.insert(attrs.end(), node.attrs().begin(), node.attrs().end());
    graph.SetAttrs(node, AttrMap(std::move(attrs)));
  });
}

absl::Status RemoveDevice(const TransformCall& /*call*/, TransformContext& context) {
  return EditNodes(context.model, [](Graph& graph, Node node) { graph.SetDevice(node, ""); });
}

absl::Status RemoveAttribute(const TransformCall& call, TransformContext& context) {
  const absl::StatusOr<std::string> name = call.One("attribute_name");
  const absl::StatusOr<std::string> op = call.One("op_name", "*");
  if (!name.ok() || !op.ok()) return name.ok() ? op.status() : name.status();
  return EditNodes(context.model, [&](Graph& graph, Node node) {
    if (*op == "*" || node.op() == *op) graph.EraseAttr(node, *name);
  });
}

// Not in functions, where a reader spells the name that the op gives its output.
absl::Status RenameOp(const TransformCall& call, TransformContext& context) {
  const absl::StatusOr<std::string> old_op = call.One("old_op_name");
  const absl::StatusOr<std::string> new_op = call.One("new_op_name");
  if (!old_op.ok() || !new_op.ok()) return old_op.ok() ? new_op.status() : old_op.status();
  if (new_op->empty()) return absl::InvalidArgumentError("new_op_name is empty");
  Graph& graph = context.model.main();
  for (const Node node : graph.nodes()) {
    if (node.op() == *old_op) graph.SetOp(node, *new_op, node.attrs());
  }
  return absl::OkStatus();
}

}  // namespace grapnel::transforms
