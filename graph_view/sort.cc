#include "graph_view/sort.h"

#include <cstdint>
#include <utility>

#include <absl/algorithm/container.h>

namespace grapnel {

// Reads only each node's own inputs, so that the loader can use it before it indexes the readers.
class TopologicalSorter {
 public:
  static const std::vector<Node>& Order(const Graph& graph) {
    if (graph.sorted_version_ != graph.version()) {
      TopologicalSorter sorter(graph);
      graph.sorted_ = std::move(sorter.order_);
      graph.sorted_is_acyclic_ = sorter.acyclic_;
      graph.sorted_version_ = graph.version();
    }
    return graph.sorted_;
  }

  static bool IsAcyclic(const Graph& graph) {
    Order(graph);
    return graph.sorted_is_acyclic_;
  }

 private:
  enum class State : uint8_t { kUnread, kRead, kOpen, kDone };

  explicit TopologicalSorter(const Graph& graph) : state_(graph.id_limit(), State::kUnread) {
    const std::vector<Node> nodes = graph.nodes();
    order_.reserve(nodes.size());
    for (const Node node : nodes) {
      for (int i = 0; i < node.num_inputs(); ++i) {
        if (!node.is_back_edge(i)) state_[node.input(i).node.id()] = State::kRead;
      }
      for (const Node control : node.controls()) state_[control.id()] = State::kRead;
    }
    VisitByName(nodes, State::kUnread);
    // What is left leads only into cycles.
    if (order_.size() < nodes.size()) VisitByName(nodes, State::kRead);
  }

  void VisitByName(const std::vector<Node>& nodes, State state) {
    std::vector<Node> roots;
    for (const Node node : nodes) {
      if (state_[node.id()] == state) roots.push_back(node);
    }
    for (const Node root : SortedByName(roots)) Visit(root);
  }

  // A node stands on the stack twice: to be opened, and below its inputs to be closed.
  void Visit(Node root) {
    stack_.emplace_back(root, false);
    while (!stack_.empty()) {
      const auto [node, closing] = stack_.back();
      stack_.pop_back();
      State& state = state_[node.id()];
      if (closing) {
        state = State::kDone;
        order_.push_back(node);
      } else if (state == State::kOpen) {
        acyclic_ = false;
      } else if (state != State::kDone && node.alive()) {
        state = State::kOpen;
        stack_.emplace_back(node, true);
        PushSources(node);
      }
    }
  }

  void PushSources(Node node) {
    if (!node.controls().empty()) {
      const std::vector<Node> controls = SortedByName(node.controls());
      for (size_t i = controls.size(); i-- > 0;) stack_.emplace_back(controls[i], false);
    }
    for (int i = node.num_inputs() - 1; i >= 0; --i) {
      if (!node.is_back_edge(i)) stack_.emplace_back(node.input(i).node, false);
    }
  }

  std::vector<State> state_;
  std::vector<std::pair<Node, bool>> stack_;
  std::vector<Node> order_;
  bool acyclic_ = true;
};

std::vector<Node> TopologicalOrder(const Graph& graph) { return TopologicalSorter::Order(graph); }

bool HasIllegalCycle(const Graph& graph) { return !TopologicalSorter::IsAcyclic(graph); }

std::vector<Node> SortedByName(absl::Span<const Node> nodes) {
  std::vector<Node> sorted(nodes.begin(), nodes.end());
  absl::c_sort(sorted, [](Node a, Node b) {
    const int order = a.name().compare(b.name());
    if (order != 0) return order < 0;
    // A function's result can share its name with a node.
    return std::pair(a.role(), a.id()) < std::pair(b.role(), b.id());
  });
  return sorted;
}

}  // namespace grapnel
