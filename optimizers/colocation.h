#pragma once

#include "graph_view/graph.h"

namespace grapnel {

// Drops the entries of `_class` that name a node which is gone. TensorFlow refuses to import them.
void DropDanglingColocation(Graph& graph);

}  // namespace grapnel
