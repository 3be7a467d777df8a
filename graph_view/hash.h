#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include <absl/strings/string_view.h>

namespace grapnel {

// Hashes that are the same on every run, which Abseil's are not.

inline uint64_t MixHash(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

inline uint64_t MixHash(uint64_t hash, absl::string_view bytes) {
  return MixHash(hash, std::hash<std::string_view>()({bytes.data(), bytes.size()}));
}

}  // namespace grapnel
