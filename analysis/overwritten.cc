#include "analysis/overwritten.h"

#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "ops/calls.h"
#include "ops/op_info.h"
#include "ops/properties.h"

namespace grapnel {
namespace {

using Sources = absl::flat_hash_map<Node, std::vector<Output>>;

// What each argument of the node's functions may be.
void AddArguments(Node node, const Call& call, Sources& sources) {
  for (const Graph* function : call.functions) {
    const std::vector<Node>& args = function->header().args;
    for (int i = 0; i < args.size(); ++i) {
      // A While's output stands for its variable in every iteration.
      const bool iterates = call.kind == Call::Kind::kLoop;
      sources[args[i]].push_back(iterates ? node.output(i) : node.input(call.first_input + i));
    }
  }
}

void AddResults(Output tensor, const Call& call, std::vector<Output>& pending) {
  if (tensor.port >= tensor.node.num_outputs()) return;
  if (call.kind == Call::Kind::kLoop) pending.push_back(tensor.node.input(tensor.port));
  for (int f = 0; f < call.functions.size(); ++f) {
    if (!call.YieldsOutputs(f)) continue;
    const absl::Span<const Output> result =
        call.functions[f]->header().results[tensor.port].inputs();
    pending.insert(pending.end(), result.begin(), result.end());
  }
}

}  // namespace

absl::flat_hash_set<Node> FindOverwritten(const Model& model) {
  std::vector<Output> pending;
  std::vector<Node> callers;
  for (const Graph* graph : model.graphs()) {
    for (const Node node : graph->nodes()) {
      if (Is(node, Trait::kOverwrites) && node.num_inputs() > 0) pending.push_back(node.input(0));
      if (node.uses_functions()) callers.push_back(node);
    }
  }
  if (pending.empty()) return {};
  Sources of_arguments;
  for (const Node node : callers) {
    if (const std::optional<Call> call = CallOf(node)) AddArguments(node, *call, of_arguments);
  }

  absl::flat_hash_set<Node> nodes;
  absl::flat_hash_set<Output> seen;
  while (!pending.empty()) {
    const Output tensor = pending.back();
    const Node node = tensor.node;
    pending.pop_back();
    if (!seen.insert(tensor).second) continue;
    const bool is_new = nodes.insert(node).second;
    if (const std::optional<Call> call = CallOf(node)) {
      AddResults(tensor, *call, pending);
    } else if (node.role() == Role::kArgument) {
      pending.insert(pending.end(), of_arguments[node].begin(), of_arguments[node].end());
    } else if (is_new && PassesBufferOn(node)) {
      const bool passes_any = node.role() == Role::kMerge || Is(node, Trait::kForwardsEach);
      for (const Output input : node.inputs().subspan(0, passes_any ? node.num_inputs() : 1)) {
        pending.push_back(input);
      }
    }
  }
  return nodes;
}

}  // namespace grapnel
