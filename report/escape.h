#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace grapnel {

// Text from a graph or a file name, made safe for one line of a terminal: control characters and
// bytes that are not UTF-8 become escapes such as \x1b.
std::string Printable(absl::string_view text);

// The same for HTML or XML, in an element or in an attribute's double quotes.
std::string EscapeMarkup(absl::string_view text);

}  // namespace grapnel
