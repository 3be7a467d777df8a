#include "optimizers/loops/loops.h"

#include <optional>
#include <vector>

#include <absl/algorithm/container.h>

#include "graph_view/sort.h"
#include "ops/op_info.h"
#include "optimizers/loops/steps.h"

namespace grapnel {
namespace {

void SimplifyFrames(PassContext& context) {
  for (Graph* graph : context.graphs()) {
    if (!graph->Has(Role::kEnter)) continue;
    for (const auto step :
         {RemoveIdleFrames, SimplifyFrameVariables, HoistFromFrames, MoveConstantsIntoFrames}) {
      Rewriter rewriter(context, *graph);
      step(rewriter);
    }
  }
}

void RemoveIdleWhiles(PassContext& context) {
  SignatureEditor editor(context);
  for (Graph* graph : context.graphs()) {
    const uint64_t version = graph->version();
    for (const Node node : TopologicalOrder(*graph)) {
      const std::optional<Call> call = Is(node, Trait::kWhile) ? CallOf(node) : std::nullopt;
      if (call) RemoveIdleWhile(editor, node, *call);
    }
    if (graph->version() != version) editor.rewriter(*graph).Sweep();
  }
}

void SimplifyWhiles(PassContext& context) {
  SignatureEditor editor(context);
  std::vector<CallSites> loops = editor.sites();
  std::erase_if(loops, [](const CallSites& sites) { return !sites.is_loop(); });
  // Inner loops first, so that an invariant can leave several. Nothing has lost a port yet, which
  // would mean inferring the shapes again for each loop.
  for (auto sites = loops.rbegin(); sites != loops.rend(); ++sites) HoistFromWhile(editor, *sites);
  for (const CallSites& sites : loops) {
    BypassInvariants(editor, sites);
    editor.DropUnusedEnds(sites);
  }
  for (auto sites = loops.rbegin(); sites != loops.rend(); ++sites) editor.DropUnusedEnds(*sites);
}

}  // namespace

absl::Status SimplifyLoops(PassContext& context) {
  SimplifyFrames(context);
  if (!context.model().functions().empty()) {
    SimplifyWhiles(context);
    RemoveIdleWhiles(context);
  }
  return absl::OkStatus();
}

}  // namespace grapnel
