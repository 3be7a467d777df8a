#pragma once

#include "optimizers/layout/plan.h"
#include "optimizers/layout/specialize.h"

namespace grapnel::layout {

// Lists in the result each transpose and what forces it, and each op that kept its format against
// the user's wish. The plan must be of the graph as it is, so one that changed nothing.
void Explain(PassContext& context, const Plan& plan, const Specialization& specialization);

}  // namespace grapnel::layout
