#pragma once

#include "device/cuda/descriptor.h"
#include "device/kernel_spec.h"

namespace grapnel::cuda {

// The finalized operation for a convolution or one of its gradients. It needs no device. A tensor's
// id is its place among the spec's operands, plus one.
Descriptor ConvolutionOperation(const KernelSpec& spec);

}  // namespace grapnel::cuda
