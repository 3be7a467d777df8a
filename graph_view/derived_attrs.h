#pragma once

#include <absl/types/span.h>

#include "graph_view/node.h"

namespace grapnel {

// `attrs`, and those that the op's inputs determine (`T`, `N`, `Tidx`, `Tin`, ...) where it lacks
// them. An input whose type is not known determines nothing.
AttrMap WithDerivedAttrs(const OpType& op, absl::Span<const Output> inputs, AttrMap attrs);

}  // namespace grapnel
