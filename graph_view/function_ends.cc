// The edits of a Graph that concern a function's arguments and results.

#include <memory>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "graph_view/graph.h"
#include "graph_view/journal.h"
#include "graph_view/model.h"

namespace grapnel {
namespace {

using Kind = Edit::Kind;

constexpr absl::string_view kInputShapes = "_input_shapes";

// The attributes of `header`, with `_input_shapes` moved from the old arguments to the new ones.
AttrMap FollowArguments(const FunctionHeader& old, const FunctionHeader& header) {
  const AttrValue* shapes = header.attrs.Find(kInputShapes);
  if (shapes == nullptr || old.args == header.args) return header.attrs;
  if (shapes->list().shapes.size() != old.args.size()) {
    return old.args.empty() ? header.attrs : header.attrs.Without(kInputShapes);
  }
  absl::flat_hash_map<Node, Shape> by_arg;
  for (size_t i = 0; i < old.args.size(); ++i) by_arg[old.args[i]] = shapes->list().shapes[i];
  std::vector<Shape> moved;
  for (const Node arg : header.args) moved.push_back(by_arg[arg]);
  return header.attrs.With(kInputShapes, AttrValue::Shapes(std::move(moved)));
}

}  // namespace

std::vector<Node>& Graph::EndsOf(Role role) {
  if (role == Role::kArgument) return header_.args;
  return role == Role::kResult ? header_.results : header_.control_results;
}

Node Graph::AddEnd(Role role, absl::string_view name, AttrMap attrs) {
  const Node end = AddNamedNode(name, {&model_->Op(role), {}, std::move(attrs)});
  EndsOf(role).push_back(end);
  Record({Kind::kAppendEnd, end});
  model_->ExtendSignature(*this, end);
  return end;
}

std::vector<Node> Graph::AddArguments(absl::Span<const Argument> arguments) {
  if (const AttrValue* shapes = header_.attrs.Find(kInputShapes); shapes && !arguments.empty()) {
    AttrList longer = shapes->list();
    longer.shapes.resize(longer.shapes.size() + arguments.size());
    FunctionHeader header = header_;
    header.attrs = header.attrs.With(kInputShapes, std::move(longer));
    SetHeader(std::move(header));
  }
  std::vector<Node> added;
  for (const auto& [name, type] : arguments) {
    added.push_back(AddEnd(Role::kArgument, name, {{"T", type}}));
  }
  return added;
}

Node Graph::AddResult(absl::string_view name, DataType type, Output source) {
  const Node result = AddEnd(Role::kResult, name, {{"T", type}});
  SetInputs(result, {source});
  return result;
}

Node Graph::AddControlResult(absl::string_view name, Node source) {
  const Node result = AddEnd(Role::kControlResult, name, {});
  AddControl(source, result);
  return result;
}

void Graph::SetHeader(FunctionHeader header) {
  header.attrs = FollowArguments(header_, header);
  Record({Kind::kSetHeader, {}, 0, std::make_unique<FunctionHeader>(std::move(header_))});
  header_ = std::move(header);
  model_->DeriveSignature(*this);
}

std::vector<Node> Graph::CopyFrom(const Graph& original) {
  spelled_ports_ = original.spelled_ports_;
  std::vector<Node> copies(original.id_limit());
  for (const Node node : original.by_id_) {
    if (node.alive()) copies[node.id()] = AddCopy(node.name(), node);
    if (node.role() == Role::kMissing) {
      copies[node.id()] = Node(&NewNode(node.name(), node.data_->fields));
    }
  }
  for (const Node node : original.nodes()) {
    std::vector<Output> inputs;
    for (const Output input : node.inputs())
      inputs.push_back({copies[input.node.id()], input.port});
    SetInputs(copies[node.id()], inputs);
    for (const Node control : node.controls()) AddControl(copies[control.id()], copies[node.id()]);
  }
  FunctionHeader header = original.header_;
  for (std::vector<Node>* ends : {&header.args, &header.results, &header.control_results}) {
    for (Node& end : *ends) end = copies[end.id()];
  }
  SetHeader(std::move(header));
  return copies;
}

}  // namespace grapnel
