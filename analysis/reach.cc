#include "analysis/reach.h"

namespace grapnel {
namespace {

using Step = void (*)(Node, absl::FunctionRef<void(Node)>);

NodeSet Flood(const Graph& graph, absl::FunctionRef<bool(Node)> is_start, Step step) {
  NodeSet reached;
  std::vector<Node> pending;
  auto reach = [&](Node node) {
    if (reached.insert(node)) pending.push_back(node);
  };
  for (const Node node : graph.nodes()) {
    if (is_start(node)) reach(node);
  }
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    step(node, reach);
  }
  return reached;
}

}  // namespace

void ForEachSource(Node node, absl::FunctionRef<void(Node)> visit) {
  for (const Output input : node.inputs()) visit(input.node);
  for (const Node control : node.controls()) visit(control);
}

void ForEachReader(Node node, absl::FunctionRef<void(Node)> visit) {
  for (const Output output : node.read_outputs()) {
    for (const Input reader : output.readers()) visit(reader.node);
  }
  for (const Node reader : node.control_readers()) visit(reader);
}

NodeSet Upstream(const Graph& graph, absl::FunctionRef<bool(Node)> is_start) {
  return Flood(graph, is_start, ForEachSource);
}

NodeSet Downstream(const Graph& graph, absl::FunctionRef<bool(Node)> is_start) {
  return Flood(graph, is_start, ForEachReader);
}

}  // namespace grapnel
