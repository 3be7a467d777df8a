#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Moves batch norms, scales and biases into the convolution or matrix product next to them, and
// zero padding into a convolution's own.
absl::Status FoldScales(PassContext& context);

}  // namespace grapnel
