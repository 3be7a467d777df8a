#include "report/escape.h"

#include <cstdint>

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <boost/locale/utf.hpp>

namespace grapnel {
namespace {

// The C0 and C1 controls, and the marks that break a line or reverse its direction. XML
// forbids the last two.
bool SteersTheTerminal(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

}  // namespace

std::string Printable(absl::string_view text) {
  namespace utf = boost::locale::utf;
  std::string result;
  for (const char* next = text.begin(); next != text.end();) {
    const char* start = next;
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
    if (utf::is_valid_codepoint(code) && !SteersTheTerminal(code)) {
      result.append(start, next);
    } else {
      absl::StrAppendFormat(&result, "\\x%02x", static_cast<uint8_t>(*start));
      next = start + 1;
    }
  }
  return result;
}

std::string EscapeMarkup(absl::string_view text) {
  return absl::StrReplaceAll(Printable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace grapnel
