#include "report/diagnostics.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "report/escape.h"

namespace grapnel {

std::string DiagnosticsAsText(absl::Span<const Diagnostic> diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    absl::StrAppend(&text, diagnostic.severity == Severity::kError ? "error" : "warning", "[",
                    diagnostic.code, "]: ");
    if (!diagnostic.function.empty()) {
      absl::StrAppend(&text, "in function '", Printable(diagnostic.function), "', ");
    }
    const char* indent = "";
    for (const absl::string_view line : absl::StrSplit(diagnostic.message, '\n')) {
      absl::StrAppend(&text, indent, Printable(line), "\n");
      indent = "  ";
    }
  }
  return text;
}

}  // namespace grapnel
