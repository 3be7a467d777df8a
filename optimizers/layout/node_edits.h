#pragma once

#include "optimizers/layout/converter.h"
#include "optimizers/layout/plan.h"

namespace grapnel::layout {

// Carries out one edit of a rule. The edit's port flips, and the node's inputs are in the orders
// that it is to read them in.
void ApplyEdit(Converter& converter, const LayoutEdit& edit, const Port& port);

// Flips what the file says of the shapes of flipped outputs: `_output_shapes`, the `output_shapes`
// of a While or an If, a function's `_input_shapes`.
void FlipDeclaredShapes(absl::Span<const Port* const> ports);

}  // namespace grapnel::layout
