#include "device/cuda/engine.h"
#include "device/cuda/errors.h"
#include "device/cuda/transpose_kernel.h"

namespace grapnel::cuda {

Engine TransposeEngine(const Session& session, const KernelSpec& spec) {
  const Operand& image = spec[Operand::Role::kImage];
  const int64_t channels = spec.work.channels;
  const int64_t pixels = spec.work.axes[0].size;
  const cudaStream_t stream = session.stream;
  if (channels == 1 || pixels == 1) {
    return {[stream, bytes = image.bytes](absl::Span<void* const> operands, void*) {
      return Check(
          cudaMemcpyAsync(operands[1], operands[0], bytes, cudaMemcpyDeviceToDevice, stream),
          "copying");
    }};
  }
  const bool to_first = spec.layout == Layout::kChannelsFirst;
  const TransposeTiles tiles(spec.work.batch, to_first ? pixels : channels,
                             to_first ? channels : pixels);
  const int width = static_cast<int>(image.bytes / image.elements);
  return {[stream, tiles, width](absl::Span<void* const> operands, void*) {
    return Check(LaunchTranspose(tiles, width, operands[0], operands[1], stream), "transposing");
  }};
}

}  // namespace grapnel::cuda
