#include "analysis/verifier.h"

#include <utility>

#include <absl/algorithm/container.h>

#include "analysis/checks/checks.h"

namespace grapnel {
namespace {

void CheckStructure(const Graph& graph, Findings& findings) {
  const NodeSurvey survey = CheckNodes(graph, graph.nodes(), findings);
  CheckCycles(graph, survey, findings);
  CheckLoops(graph, survey, findings);
}

}  // namespace

std::vector<Diagnostic> Verify(const Model& model, const Interface& /*interface*/) {
  Findings findings(/*wants_warnings=*/true);
  for (const Graph* graph : model.graphs()) CheckStructure(*graph, findings);
  std::vector<Diagnostic> diagnostics = std::move(findings).Take();
  absl::c_stable_partition(diagnostics, [](const Diagnostic& diagnostic) {
    return diagnostic.severity == Severity::kError;
  });
  return diagnostics;
}

std::vector<Diagnostic> FindStructuralErrors(const Graph& graph) {
  Findings findings(/*wants_warnings=*/false);
  if (!graph.is_opaque()) CheckStructure(graph, findings);
  return std::move(findings).Take();
}

}  // namespace grapnel
