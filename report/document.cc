#include "report/document.h"

#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include "report/escape.h"

namespace grapnel {

std::string ChangeOf(const Document::Figure& figure) {
  if (figure.before == figure.after) return "";
  if (figure.before == 0) return "new";
  const double percent = 100 * (figure.after - figure.before) / figure.before;
  if (std::abs(percent) < 0.05) return "";
  return absl::StrFormat("%+.*f%%", std::abs(percent) < 10 ? 1 : 0, percent);
}

std::string Preformatted(const std::string& text) {
  std::string element = "<pre>\n";
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    absl::StrAppend(&element, EscapeMarkup(line), "\n");
  }
  return element + "</pre>\n";
}

}  // namespace grapnel
