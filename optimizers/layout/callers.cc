#include "optimizers/layout/callers.h"

#include <optional>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "ops/calls.h"

namespace grapnel::layout {

bool IsPinnedToCpu(Node node) {
  return !node.device().empty() && absl::StrContains(absl::AsciiStrToLower(node.device()), "cpu:");
}

bool IsPaired(const PassContext& context, const Graph& function) {
  const AttrMap& attrs = function.header().attrs;
  return IsSwappable(attrs) || attrs.Find("forward_function_name") != nullptr ||
         attrs.Find("backward_function_name") != nullptr ||
         absl::c_any_of(context.model().header().gradients, [&](const auto& entry) {
           return entry.function == function.name() || entry.gradient == function.name();
         });
}

Callers::Callers(const PassContext& context) {
  const Model& model = context.model();
  std::vector<Graph*> graphs = model.functions();
  if (graphs.empty()) return;
  graphs.insert(graphs.begin(), &model.main());
  std::vector<const Graph*> on_cpu;
  for (const Graph* graph : graphs) {
    if (graph->is_function() && (context.HasFixedSignature(*graph) || IsPaired(context, *graph))) {
      used_otherwise_.insert(graph);
    }
    for (const Node node : graph->nodes()) {
      const std::vector<absl::string_view> used = FunctionsUsedBy(node);
      if (used.empty()) continue;
      const std::optional<Call> call = graph->is_opaque() ? std::nullopt : CallOf(node);
      const bool is_plain_call = call && call->functions.size() == used.size();
      for (int i = 0; is_plain_call && i < call->functions.size(); ++i) {
        sites_[call->functions[i]].push_back({node, i});
      }
      for (const absl::string_view name : used) {
        const Graph* function = model.FindFunction(name);
        if (!is_plain_call) used_otherwise_.insert(function);
        if (IsPinnedToCpu(node) || absl::StrContains(node.op(), "Dataset"))
          on_cpu.push_back(function);
      }
    }
  }
  while (!on_cpu.empty()) {
    const Graph* function = on_cpu.back();
    on_cpu.pop_back();
    if (function == nullptr || !on_cpu_.insert(function).second) continue;
    for (const Node node : function->nodes()) {
      for (const auto name : FunctionsUsedBy(node)) on_cpu.push_back(model.FindFunction(name));
    }
  }
}

const std::vector<Callers::Site>& Callers::sites(const Graph& function) const {
  static const std::vector<Site> none;
  const auto found = sites_.find(&function);
  return found != sites_.end() ? found->second : none;
}

}  // namespace grapnel::layout
