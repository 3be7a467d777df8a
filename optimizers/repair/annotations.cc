#include "analysis/annotations.h"

#include <optional>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "analysis/shapes.h"
#include "analysis/wording.h"
#include "optimizers/colocation.h"
#include "optimizers/repair/repair.h"

namespace grapnel {
namespace {

void MendColocations(Graph& graph, std::vector<std::string>& log) {
  std::vector<Node> nodes = graph.nodes();
  std::erase_if(nodes, [](Node node) { return DanglingColocations(node).empty(); });
  if (nodes.empty()) return;
  DropDanglingColocation(graph);
  log.push_back(absl::StrCat("dropped the names of missing nodes from the '_class' of ",
                             MentionAll(nodes)));
}

}  // namespace

void MendAnnotations(Model& model, const Interface& interface, std::vector<std::string>& log) {
  MendColocations(model.main(), log);
  std::optional<Shapes> shapes;
  std::vector<Node> stale;
  for (const Graph* graph : model.graphs()) {
    for (const Node node : graph->nodes()) {
      if (!DeclaresShapes(node)) continue;
      if (!shapes) shapes.emplace(model, interface);
      if (!StaleShapes(node, *shapes).empty()) stale.push_back(node);
    }
  }
  if (stale.empty()) return;
  for (const Node node : stale) node.graph().EraseAttr(node, "_output_shapes");
  log.push_back(absl::StrCat("dropped the stale '_output_shapes' of ", MentionAll(stale)));
}

}  // namespace grapnel
