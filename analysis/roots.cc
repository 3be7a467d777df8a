#include "analysis/roots.h"

#include <string>

#include <absl/container/flat_hash_map.h>

#include "analysis/frames.h"
#include "graph_view/sort.h"
#include "ops/op_info.h"

namespace grapnel {

std::vector<TensorName> GuessFetches(const Graph& graph) {
  const Frames frames(graph);
  std::vector<Node> sinks;
  for (const Node node : graph.nodes()) {
    if (!node.is_read() && node.op() != "Const" && frames.OutputFrame(node) == Frames::kRoot) {
      sinks.push_back(node);
    }
  }
  std::vector<TensorName> fetches;
  for (const Node sink : SortedByName(sinks)) fetches.push_back({std::string(sink.name())});
  return fetches;
}

std::vector<Node> NamedNodes(const Graph& graph, const Interface& interface) {
  std::vector<Node> nodes;
  auto add = [&](const std::string& name) {
    if (const Node node = graph.Find(name)) nodes.push_back(node);
  };
  for (const TensorName& fetch : interface.fetches) add(fetch.node);
  for (const Feed& feed : interface.feeds) add(feed.tensor.node);
  for (const std::string& name : interface.kept_nodes) add(name);
  return nodes;
}

absl::flat_hash_set<const Graph*> NeededFunctions(const Model& model, const Interface& interface,
                                                  absl::Span<const Node> nodes) {
  absl::flat_hash_set<const Graph*> needed;
  absl::flat_hash_map<absl::string_view, std::vector<absl::string_view>> twins;
  absl::flat_hash_map<absl::string_view, absl::string_view> gradients;
  auto api_of = [](const Graph& function) {
    return function.header().attrs.Get("api_implements").s();
  };
  const std::vector<Graph*> functions = model.functions();
  if (functions.empty()) return needed;
  for (const Graph* function : functions) {
    if (!api_of(*function).empty()) twins[api_of(*function)].push_back(function->name());
  }
  for (const auto& entry : model.header().gradients) gradients[entry.function] = entry.gradient;

  std::vector<absl::string_view> names(interface.entry_functions.begin(),
                                       interface.entry_functions.end());
  auto add = [&](const std::vector<absl::string_view>& more) {
    names.insert(names.end(), more.begin(), more.end());
  };
  for (const Node node : nodes) add(FunctionsUsedBy(node));
  while (!names.empty()) {
    const Graph* function = model.FindFunction(names.back());
    names.pop_back();
    if (function == nullptr || !needed.insert(function).second) continue;
    const AttrMap& attrs = function->header().attrs;
    for (const Node node : function->nodes()) add(FunctionsUsedBy(node));
    add(FunctionsUsedBy(attrs));
    // The two halves of a differentiated function name each other in strings.
    add({attrs.Get("backward_function_name").s(), attrs.Get("forward_function_name").s()});
    if (const auto group = twins.extract(api_of(*function))) add(group.mapped());
    if (const auto gradient = gradients.extract(function->name())) add({gradient.mapped()});
  }
  return needed;
}

absl::flat_hash_set<const Graph*> DifferentiatedFunctions(const Model& model) {
  const std::vector<Graph*> functions = model.functions();
  if (functions.empty()) return {};
  std::vector<Node> gradients;
  const auto collect = [&](const Graph& graph) {
    for (const Node node : graph.nodes()) {
      if (Is(node, Trait::kDifferentiates)) gradients.push_back(node);
    }
  };
  collect(model.main());
  for (const Graph* function : functions) collect(*function);
  return NeededFunctions(model, {}, gradients);
}

}  // namespace grapnel
