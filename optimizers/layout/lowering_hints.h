#pragma once

#include "optimizers/layout/plan.h"

namespace grapnel::layout {

// TensorFlow picks its oneDNN kernels, the only ones that run channels first on a CPU, in the graph
// that is left once it has lowered While and If on loading. Freezing tools often turn that lowering
// off. This turns it back on, as it is by default, around the ops that the plan converted.
void AllowLowering(PassContext& context, const Plan& plan);

}  // namespace grapnel::layout
