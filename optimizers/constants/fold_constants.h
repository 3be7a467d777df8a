#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Evaluates the ops whose results follow from constants and from what is known of shapes.
absl::Status FoldConstants(PassContext& context);

}  // namespace grapnel
