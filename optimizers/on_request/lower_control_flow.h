#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Spells each If, Case and While with Switches and Merges around calls of its functions.
absl::Status LowerControlFlow(PassContext& context);

}  // namespace grapnel
