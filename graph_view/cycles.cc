#include <cstdint>
#include <vector>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>

#include "graph_view/sort.h"

namespace grapnel {
namespace {

// The search for shorter cycles in a tangle may follow this many edges, plus some for each node.
constexpr int64_t kBaseBudget = 1 << 18;
constexpr int64_t kBudgetPerNode = 2;

template <typename Visit>
void ForEachSuccessor(Node node, Visit visit) {
  for (const Input reader : node.readers()) {
    if (!reader.is_back_edge()) visit(reader.node);
  }
  for (const Node reader : node.control_readers()) visit(reader);
}

// Kosaraju's algorithm. The sorter's order is the post-order of a walk along the inputs, so walks
// along the readers, started from its end, each cover one strongly connected set.
std::vector<std::vector<Node>> FindTangles(const Graph& graph, std::vector<int>& set_of) {
  std::vector<std::vector<Node>> tangles;
  std::vector<Node> order = TopologicalOrder(graph);
  absl::c_reverse(order);
  for (const Node root : order) {
    if (set_of[root.id()] >= 0) continue;
    std::vector<Node> members = {root};
    set_of[root.id()] = root.id();
    bool has_cycle = false;
    for (size_t next = 0; next < members.size(); ++next) {
      ForEachSuccessor(members[next], [&](Node reader) {
        has_cycle |= reader == root;
        if (set_of[reader.id()] >= 0) return;
        set_of[reader.id()] = root.id();
        members.push_back(reader);
      });
    }
    if (has_cycle) tangles.push_back(SortedByName(members));
  }
  return tangles;
}

// The shortest cycle through `start` within its tangle, if it has fewer than `limit` nodes.
std::vector<Node> ShortestCycleThrough(Node start, const std::vector<int>& set_of, size_t limit,
                                       int64_t& budget) {
  absl::flat_hash_map<Node, Node> previous;
  std::vector<Node> level = {start};
  for (size_t length = 1; length < limit && !level.empty(); ++length) {
    std::vector<Node> next;
    for (const Node node : level) {
      ForEachSuccessor(node, [&](Node reader) {
        --budget;
        if (set_of[reader.id()] == set_of[start.id()] && previous.emplace(reader, node).second) {
          next.push_back(reader);
        }
      });
    }
    if (previous.contains(start)) {
      std::vector<Node> cycle(length, start);
      for (size_t i = length - 1; i > 0; --i) cycle[i] = previous[cycle[(i + 1) % length]];
      return cycle;
    }
    level = std::move(next);
  }
  return {};
}

}  // namespace

std::vector<std::vector<Node>> FindIllegalCycles(const Graph& graph) {
  std::vector<std::vector<Node>> cycles;
  if (!HasIllegalCycle(graph)) return cycles;
  std::vector<int> set_of(graph.id_limit(), -1);
  for (const std::vector<Node>& tangle : FindTangles(graph, set_of)) {
    int64_t budget = kBaseBudget + kBudgetPerNode * static_cast<int64_t>(tangle.size());
    std::vector<Node> best;
    for (const Node start : tangle) {
      const size_t limit = best.empty() ? tangle.size() + 1 : best.size();
      std::vector<Node> cycle = ShortestCycleThrough(start, set_of, limit, budget);
      if (!cycle.empty()) best = std::move(cycle);
      set_of[start.id()] = -1;  // No shorter cycle passes through it.
      if (budget < 0) break;
    }
    cycles.push_back(std::move(best));
  }
  absl::c_sort(cycles, [](const auto& a, const auto& b) { return a[0].name() < b[0].name(); });
  return cycles;
}

}  // namespace grapnel
