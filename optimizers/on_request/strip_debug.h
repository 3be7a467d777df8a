#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Removes assertions, checks, prints and summaries.
absl::Status StripDebugOps(PassContext& context);

}  // namespace grapnel
