#pragma once

#include <optional>

#include "graph_view/node.h"

namespace grapnel {

// The input that this output is, unchanged, whenever it is live: through an Identity, an IdentityN,
// a Switch, an Enter, an Exit or a NextIteration.
std::optional<Output> ForwardedSource(Output tensor);

}  // namespace grapnel
