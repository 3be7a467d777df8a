#include "optimizers/layout/min_cut.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <absl/algorithm/container.h>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/push_relabel_max_flow.hpp>

namespace grapnel::layout {
namespace {

class FlowNetwork {
 public:
  explicit FlowNetwork(int vertices) : vertices_(vertices) {}

  int AddVertex() { return vertices_++; }
  // Boost wants a reverse arc without capacity beside each one.
  void AddArc(int from, int to, int64_t capacity) {
    arcs_.push_back({from, to, capacity});
    arcs_.push_back({to, from, 0});
  }

  // The vertices that the source still reaches once the greatest flow runs to the sink.
  std::vector<bool> SourceSide(int source, int sink) const {
    using Graph =
        boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                           boost::no_property, uint32_t, uint32_t>;
    std::vector<uint32_t> next(vertices_ + 1);
    for (const Arc& arc : arcs_) ++next[arc.from + 1];
    // Push-relabel steers by the distance to the sink, which says nothing where nearly every vertex
    // has a small arc to it. The same flow can be found from the other end.
    const bool backwards = next[sink + 1] > next[source + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<std::pair<uint32_t, uint32_t>> ends(arcs_.size());
    std::vector<int64_t> capacities(arcs_.size());
    std::vector<Graph::edge_descriptor> reverses(arcs_.size());
    for (size_t i = 0; i < arcs_.size(); i += 2) {
      const uint32_t places[] = {next[arcs_[i].from]++, next[arcs_[i + 1].from]++};
      for (const int half : {0, 1}) {
        const Arc& arc = arcs_[i + half];
        ends[places[half]] = {arc.from, arc.to};
        capacities[places[backwards ? 1 - half : half]] = arc.capacity;
        reverses[places[half]] = {static_cast<uint32_t>(arc.to), places[1 - half]};
      }
    }
    Graph graph(boost::edges_are_sorted, ends.begin(), ends.end(), vertices_);
    std::vector<int64_t> residuals(arcs_.size());
    auto by_edge = [&](auto& values) {
      return boost::make_iterator_property_map(values.begin(), get(boost::edge_index, graph));
    };
    // Push-relabel moves the small costs of a long chain in one sweep, where augmenting paths would
    // walk the chain once for each.
    boost::push_relabel_max_flow(graph, backwards ? sink : source, backwards ? source : sink,
                                 by_edge(capacities), by_edge(residuals), by_edge(reverses),
                                 get(boost::vertex_index, graph));

    std::vector<bool> reached(vertices_);
    reached[source] = true;
    for (std::vector<uint32_t> stack(1, source); !stack.empty();) {
      const uint32_t vertex = stack.back();
      stack.pop_back();
      for (uint32_t edge = vertex == 0 ? 0 : next[vertex - 1]; edge < next[vertex]; ++edge) {
        const uint32_t to = ends[edge].second;
        if (reached[to] || residuals[backwards ? reverses[edge].idx : edge] == 0) continue;
        reached[to] = true;
        stack.push_back(to);
      }
    }
    return reached;
  }

 private:
  struct Arc {
    int from;
    int to;
    int64_t capacity;
  };

  int vertices_;
  std::vector<Arc> arcs_;
};

}  // namespace

void CutProblem::AddCost(int64_t cost, std::vector<int> unless_these_agree) {
  std::vector<int>& variables = unless_these_agree;
  absl::c_sort(variables);
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  if (cost == 0 || variables.size() < 2) return;
  terms_.push_back({cost, variables_.size(), variables.size()});
  variables_.insert(variables_.end(), variables.begin(), variables.end());
}

int64_t CutProblem::CostOf(const std::vector<bool>& assignment) const {
  int64_t total = 0;
  for (const Term& term : terms_) {
    const absl::Span<const int> variables = VariablesOf(term);
    auto differs = [&](int variable) { return assignment[variable] != assignment[variables[0]]; };
    if (absl::c_any_of(variables, differs)) total += term.cost;
  }
  return total;
}

std::vector<bool> CutProblem::Solve() const {
  FlowNetwork network(num_variables_);
  for (const Term& term : terms_) {
    const absl::Span<const int> variables = VariablesOf(term);
    if (variables[1] == kLast) continue;  // With both terminals, it is due whatever the rest are.
    if (variables.size() == 2) {
      if (variables[0] != kLast) network.AddArc(variables[0], variables[1], term.cost);
      if (variables[0] != kFirst) network.AddArc(variables[1], variables[0], term.cost);
      continue;
    }
    // However many disagree, one arc between two more vertices is cut. A terminal serves as one.
    const int in = variables[0] == kFirst ? kFirst : network.AddVertex();
    const int out = variables[0] == kLast ? kLast : network.AddVertex();
    network.AddArc(in, out, term.cost);
    for (const int variable : variables) {
      if (variable <= kLast) continue;
      if (in != kFirst) network.AddArc(variable, in, term.cost);
      if (out != kLast) network.AddArc(out, variable, term.cost);
    }
  }
  std::vector<bool> assignment = network.SourceSide(kFirst, kLast);
  assignment.resize(num_variables_);
  return assignment;
}

}  // namespace grapnel::layout
