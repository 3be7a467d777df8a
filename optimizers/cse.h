#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Merges the nodes that compute the same from the same inputs, equal constants included.
absl::Status MergeCommonSubexpressions(PassContext& context);

}  // namespace grapnel
