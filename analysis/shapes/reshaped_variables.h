#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/types/span.h>

#include "graph_view/node.h"

namespace grapnel {

// The reference variables that may come to hold another shape than they declare.
absl::flat_hash_set<Node> FindReshapedVariables(absl::Span<const Node> nodes);

}  // namespace grapnel
