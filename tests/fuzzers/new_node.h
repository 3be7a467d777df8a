#pragma once

#include <vector>

#include "graph_view/graph.h"
#include "tests/fuzzers/dice.h"

namespace grapnel {

// Adds a node of any op that Grapnel knows something of, made from its signature alone. It reads
// `first` if it can, then others of `tensors`, and new constants. A new constant waits for `anchor`
// unless that is null. The types fit; the shapes are left to luck.
Node AddRandomNode(Dice& dice, Output first, const std::vector<Output>& tensors, Node anchor);

}  // namespace grapnel
