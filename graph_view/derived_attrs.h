#pragma once

#include <absl/types/span.h>

#include "graph_view/node.h"

namespace grapnel {

// The tensor's type, without a reference. An unknown op does not say what it makes, but its readers
// may. kInvalid if none does.
DataType ValueTypeOf(Output tensor);

// `attrs`, and those that the op's inputs determine (`T`, `N`, `Tidx`, `Tin`, ...) where it lacks
// them. An input whose type is not known determines nothing.
AttrMap WithDerivedAttrs(const OpType& op, absl::Span<const Output> inputs, AttrMap attrs);

}  // namespace grapnel
