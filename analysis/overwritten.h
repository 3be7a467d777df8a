#pragma once

#include <absl/container/flat_hash_set.h>

#include "graph_view/model.h"

namespace grapnel {

// The nodes that make or pass on a buffer which an op such as InplaceUpdate then writes into, also
// around loops and across calls.
absl::flat_hash_set<Node> FindOverwritten(const Model& model);

}  // namespace grapnel
