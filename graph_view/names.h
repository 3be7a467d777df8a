#pragma once

#include <absl/strings/ascii.h>

namespace grapnel {

// Whether TensorFlow allows it within a node's name. Golden files quote any name with another.
inline bool IsNameCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '/' || c == '.' || c == '-' || c == '>';
}

}  // namespace grapnel
