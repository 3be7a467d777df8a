#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Joins a convolution or a matrix product, its bias and its activation into one of the fused ops
// that TensorFlow keeps for itself.
absl::Status Fuse(PassContext& context);

}  // namespace grapnel
