#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Replaces each Switch, If and Case whose predicate is known by the branch that it takes.
absl::Status ResolveBranches(PassContext& context);

}  // namespace grapnel
