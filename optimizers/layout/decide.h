#pragma once

#include <vector>

#include "optimizers/layout/min_cut.h"
#include "optimizers/layout/plan.h"

namespace grapnel::layout {

struct Costs {
  CutProblem problem;
  std::vector<int> variables;  // By unit.
};

// What each assignment of a labelled plan costs. Decide takes the cheapest.
Costs CostsOf(PassContext& context, const Plan& plan);

}  // namespace grapnel::layout
