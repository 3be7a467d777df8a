#include "signatures/data_type.h"

#include <iterator>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

namespace grapnel {
namespace {

enum class Kind { kOther, kFloating, kSigned, kUnsigned, kComplex, kQuantized };

struct Description {
  absl::string_view name;
  Kind kind;
  int size;
};

// Indexed by the type's number.
constexpr Description kTypes[] = {
    {"invalid", Kind::kOther, 0},       {"float32", Kind::kFloating, 4},
    {"float64", Kind::kFloating, 8},    {"int32", Kind::kSigned, 4},
    {"uint8", Kind::kUnsigned, 1},      {"int16", Kind::kSigned, 2},
    {"int8", Kind::kSigned, 1},         {"string", Kind::kOther, 0},
    {"complex64", Kind::kComplex, 8},   {"int64", Kind::kSigned, 8},
    {"bool", Kind::kOther, 1},          {"qint8", Kind::kQuantized, 1},
    {"quint8", Kind::kQuantized, 1},    {"qint32", Kind::kQuantized, 4},
    {"bfloat16", Kind::kFloating, 2},   {"qint16", Kind::kQuantized, 2},
    {"quint16", Kind::kQuantized, 2},   {"uint16", Kind::kUnsigned, 2},
    {"complex128", Kind::kComplex, 16}, {"float16", Kind::kFloating, 2},
    {"resource", Kind::kOther, 0},      {"variant", Kind::kOther, 0},
    {"uint32", Kind::kUnsigned, 4},     {"uint64", Kind::kUnsigned, 8},
};

Description Describe(DataType type) {
  const auto number = static_cast<size_t>(BaseType(type));
  return number < std::size(kTypes) ? kTypes[number] : Description{"", Kind::kOther, 0};
}

}  // namespace

bool IsFloating(DataType type) { return Describe(type).kind == Kind::kFloating; }
bool IsInteger(DataType type) { return Describe(type).kind == Kind::kSigned || IsUnsigned(type); }
bool IsUnsigned(DataType type) { return Describe(type).kind == Kind::kUnsigned; }
bool IsComplex(DataType type) { return Describe(type).kind == Kind::kComplex; }
bool IsQuantized(DataType type) { return Describe(type).kind == Kind::kQuantized; }
int SizeOf(DataType type) { return Describe(type).size; }

std::string NameOf(DataType type) {
  const absl::string_view name = Describe(type).name;
  if (name.empty()) return absl::StrCat("type", static_cast<int>(type));
  return absl::StrCat(name, IsRef(type) ? "_ref" : "");
}

std::optional<DataType> ParseDataType(absl::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  absl::string_view base = absl::StripPrefix(lower, "dt_");
  const bool is_ref = absl::ConsumeSuffix(&base, "_ref");
  if (base == "float") base = "float32";
  if (base == "double") base = "float64";
  if (base == "half") base = "float16";
  for (size_t number = 1; number < std::size(kTypes); ++number) {
    const auto type = static_cast<DataType>(number);
    if (kTypes[number].name == base) return is_ref ? RefType(type) : type;
  }
  return std::nullopt;
}

}  // namespace grapnel
