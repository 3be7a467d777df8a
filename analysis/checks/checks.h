#pragma once

// The verifier's checks. None reports what only follows from a fault that another one finds.

#include <vector>

#include <absl/types/span.h>

#include "analysis/checks/findings.h"
#include "graph_view/graph.h"

namespace grapnel {

// What the check of the nodes passes on to those of the graph's structure.
struct NodeSurvey {
  // By id: whether another node has the same name, so that an edge from it may be meant otherwise.
  std::vector<bool> is_ambiguous;
  bool has_loop_ops = false;
};

// Names, attributes, inputs, ports and types. `nodes` are those of `graph`.
NodeSurvey CheckNodes(const Graph& graph, absl::Span<const Node> nodes, Findings& findings);
void CheckCycles(const Graph& graph, const NodeSurvey& survey, Findings& findings);
// Frames and the structure of v1 loops.
void CheckLoops(const Graph& graph, const NodeSurvey& survey, Findings& findings);

}  // namespace grapnel
