#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

namespace grapnel {

// TensorFlow's element types, with its numbers. A reference type is its base type plus 100. A value
// that is not listed is a type from a newer TensorFlow, and is carried along.
enum class DataType : int32_t {
  kInvalid = 0,
  kFloat = 1,
  kDouble = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQint8 = 11,
  kQuint8 = 12,
  kQint32 = 13,
  kBfloat16 = 14,
  kQint16 = 15,
  kQuint16 = 16,
  kUint16 = 17,
  kComplex128 = 18,
  kHalf = 19,
  kResource = 20,
  kVariant = 21,
  kUint32 = 22,
  kUint64 = 23,
};

inline constexpr int kRefOffset = 100;

constexpr bool IsRef(DataType type) { return static_cast<int>(type) > kRefOffset; }
constexpr DataType BaseType(DataType type) {
  return IsRef(type) ? static_cast<DataType>(static_cast<int>(type) - kRefOffset) : type;
}
constexpr DataType RefType(DataType type) {
  if (type == DataType::kInvalid || IsRef(type)) return type;
  return static_cast<DataType>(static_cast<int>(type) + kRefOffset);
}

// half, bfloat16, float or double.
bool IsFloating(DataType type);
// A plain signed or unsigned integer; not bool, and not quantized.
bool IsInteger(DataType type);
bool IsUnsigned(DataType type);
bool IsComplex(DataType type);
bool IsQuantized(DataType type);

// Bytes per element, or 0 for string, resource, variant and the types not listed above.
int SizeOf(DataType type);

// The name that TensorFlow's Python uses: "float32", "int64", "float32_ref".
std::string NameOf(DataType type);
// Accepts those names and the enum's ("DT_FLOAT", "float"), in any letter case.
std::optional<DataType> ParseDataType(absl::string_view name);

}  // namespace grapnel
