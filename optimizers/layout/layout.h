#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Gives each op the layout that was asked for, and all else the layout that needs the fewest and
// smallest transposes. docs/layout.md explains the method.
absl::Status OptimizeLayout(PassContext& context);

}  // namespace grapnel
