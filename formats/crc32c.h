#pragma once

#include <cstdint>

#include <absl/strings/string_view.h>
#include <absl/types/span.h>

namespace grapnel {

// The CRC-32C of the pieces in a row, in the scrambled form that TensorFlow stores.
uint32_t MaskedCrc32c(absl::Span<const absl::string_view> pieces);

}  // namespace grapnel
