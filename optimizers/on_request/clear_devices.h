#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Leaves it to the runtime to place each node.
absl::Status ClearDevices(PassContext& context);

}  // namespace grapnel
