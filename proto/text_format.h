#pragma once

// Between the text form and the wire form of the messages in this folder's .proto files. `type` is
// a message's name without the package, such as "GraphDef".

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace grapnel {

// Protocol Buffers' own limit, so TensorFlow reads no deeper message either.
inline constexpr int kMaxMessageDepth = 100;

// Equal messages give equal bytes. An error starts with "LINE:COLUMN: ".
absl::StatusOr<std::string> TextToWire(absl::string_view type, absl::string_view text);

// Text has no way to spell a field that the .proto files lack. Such fields are left out, and
// `dropped_unknown_fields` is set if there were any.
absl::StatusOr<std::string> WireToText(absl::string_view type, absl::string_view wire,
                                       bool* dropped_unknown_fields = nullptr);

// The same message with its fields in order and its maps sorted. Unknown fields are kept.
absl::StatusOr<std::string> CanonicalWire(absl::string_view type, absl::string_view wire);

}  // namespace grapnel
