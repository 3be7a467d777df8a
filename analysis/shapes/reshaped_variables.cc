#include "analysis/shapes/reshaped_variables.h"

#include <vector>

#include "ops/op_info.h"
#include "ops/variables.h"

namespace grapnel {
namespace {

// Variables that agree on it are one variable.
absl::string_view SharedName(Node variable) {
  const absl::string_view name = variable.attr("shared_name").s();
  return name.empty() ? variable.name() : name;
}

}  // namespace

absl::flat_hash_set<Node> FindReshapedVariables(absl::Span<const Node> nodes) {
  std::vector<Node> pending;
  for (const Node node : nodes) {
    if (MayReshapeVariable(node)) pending.push_back(node);
  }
  if (pending.empty()) return {};

  absl::flat_hash_set<Node> seen(pending.begin(), pending.end());
  absl::flat_hash_set<absl::string_view> names;
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    if (Is(node, Trait::kVariable)) names.insert(SharedName(node));
    for (int i = 0; i < node.num_inputs(); ++i) {
      const Node source = node.input(i).node;
      if (IsRef(node.expected_input_type(i)) && seen.insert(source).second) {
        pending.push_back(source);
      }
    }
  }

  absl::flat_hash_set<Node> variables;
  for (const Node node : nodes) {
    if (Is(node, Trait::kVariable) && IsRef(node.output_type(0)) &&
        names.contains(SharedName(node))) {
      variables.insert(node);
    }
  }
  return variables;
}

}  // namespace grapnel
