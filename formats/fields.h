#pragma once

// Single fields of a message in wire form. As in any parser, the last occurrence counts, and an
// absent field is empty or zero.

#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace grapnel {

absl::string_view BytesField(absl::string_view message, int number);
uint64_t VarintField(absl::string_view message, int number);
std::vector<absl::string_view> BytesFields(absl::string_view message, int number);
// A repeated integer field, packed or not.
std::vector<int64_t> VarintFields(absl::string_view message, int number);

// The message with this value for the field, which comes last.
std::string WithBytesField(absl::string_view message, int number, absl::string_view value);

}  // namespace grapnel
