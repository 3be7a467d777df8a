#include "report/diagnostics.h"

#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "analysis/wording.h"
#include "report/escape.h"
#include "report/json.h"

namespace grapnel {

const char* NameOf(Severity severity) { return severity == Severity::kError ? "error" : "warning"; }

std::string DiagnosticsAsText(absl::Span<const Diagnostic> diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    absl::StrAppend(&text, NameOf(diagnostic.severity), "[", diagnostic.code, "]: ");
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

std::string Tally(absl::Span<const Diagnostic> diagnostics) {
  if (diagnostics.empty()) return "No faults found.\n";
  const size_t errors = absl::c_count_if(
      diagnostics, [](const Diagnostic& found) { return found.severity == Severity::kError; });
  return absl::StrCat(Counted(errors, "error"), ", ",
                      Counted(diagnostics.size() - errors, "warning"), ".\n");
}

std::string DiagnosticsAsJson(absl::Span<const Diagnostic> diagnostics) {
  Json list = Json::array();
  for (const Diagnostic& diagnostic : diagnostics) {
    list.push_back({{"code", diagnostic.code},
                    {"severity", NameOf(diagnostic.severity)},
                    {"message", diagnostic.message},
                    {"nodes", diagnostic.nodes},
                    {"function", TextOrNull(diagnostic.function)}});
  }
  return JsonText({{"diagnostics", std::move(list)}});
}

}  // namespace grapnel
