#pragma once

#include "ops/op_info.h"

namespace grapnel {

// Arithmetic, comparisons, casts, reductions and matrix products.

// Constants, shapes, slicing, joining and other data movement.

// Convolutions, pooling, normalization and images.

// Control flow, calls, containers, variables, randomness, input and output.

}  // namespace grapnel
