#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Inlines calls. Where a function stays, moves constants into it and drops what it does not use.
absl::Status SimplifyFunctions(PassContext& context);

}  // namespace grapnel
