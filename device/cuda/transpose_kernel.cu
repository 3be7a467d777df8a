#include "device/cuda/transpose_kernel.h"

#include <cstdint>

namespace grapnel::cuda {
namespace {

template <typename T>
__global__ void __launch_bounds__(TransposeTiles::kThreads)
    Transpose(TransposeTiles tiles, const T* __restrict__ in, T* __restrict__ out) {
  __shared__ T shared[TransposeTiles::kSharedElements];
  tiles.Load(blockIdx.x, threadIdx.x, in, shared);
  __syncthreads();
  tiles.Store(blockIdx.x, threadIdx.x, shared, out);
}

template <typename T>
cudaError_t Launch(const TransposeTiles& tiles, const void* in, void* out, cudaStream_t stream) {
  Transpose<<<tiles.blocks(), TransposeTiles::kThreads, 0, stream>>>(
      tiles, static_cast<const T*>(in), static_cast<T*>(out));
  return cudaGetLastError();
}

}  // namespace

cudaError_t LaunchTranspose(const TransposeTiles& tiles, int element_bytes, const void* in,
                            void* out, cudaStream_t stream) {
  if (element_bytes == 1) return Launch<uint8_t>(tiles, in, out, stream);
  if (element_bytes == 2) return Launch<uint16_t>(tiles, in, out, stream);
  if (element_bytes == 4) return Launch<uint32_t>(tiles, in, out, stream);
  return Launch<uint64_t>(tiles, in, out, stream);
}

}  // namespace grapnel::cuda
