#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Removes ops that change nothing, and shortens chains of arithmetic and data movement.
absl::Status SimplifyArithmetic(PassContext& context);

}  // namespace grapnel
