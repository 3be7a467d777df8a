#pragma once

#include <cuda_runtime_api.h>

#include "device/transpose_tiles.h"

namespace grapnel::cuda {

// An element has 1, 2, 4 or 8 bytes.
cudaError_t LaunchTranspose(const TransposeTiles& tiles, int element_bytes, const void* in,
                            void* out, cudaStream_t stream);

}  // namespace grapnel::cuda
