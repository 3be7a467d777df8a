#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Removes the nodes and functions that the interface does not need.
absl::Status Prune(PassContext& context);

}  // namespace grapnel
