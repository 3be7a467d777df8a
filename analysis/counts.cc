#include "analysis/counts.h"

#include <optional>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>

#include "analysis/loop_nest.h"
#include "ops/linear.h"
#include "ops/op_info.h"

namespace grapnel {

ModelCounts CountModel(const Model& model) {
  ModelCounts counts;
  std::optional<LoopNest> loops;
  absl::flat_hash_map<const OpType*, int64_t> ops;
  std::vector<Graph*> graphs = model.functions();
  counts.functions = static_cast<int64_t>(graphs.size());
  graphs.push_back(&model.main());
  for (const Graph* graph : graphs) {
    counts.nodes += graph->num_nodes();
    for (const Node node : graph->nodes()) {
      if (node.is_function_end()) continue;
      ++ops[&node.op_type()];
      if (Is(node, Trait::kConvolution)) {
        ++counts.convolutions;
        if (HasChannelsFirst(node)) {
          ++counts.channels_first_convolutions;
        }
      } else if (node.op() == "Transpose") {
        if (!loops) loops.emplace(model);
        ++counts.transposes;
        if (loops->of(node).depth > 0) ++counts.loop_transposes;
      } else if (node.op() == "Const") {
        counts.weight_bytes += node.attr("value").tensor().byte_size();
      }
    }
  }
  for (const auto& [op, count] : ops) counts.ops[op->name] = count;
  return counts;
}

}  // namespace grapnel
