#include "analysis/wording.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

namespace grapnel {

std::string Quoted(absl::string_view text) {
  return absl::StrCat("'", absl::Utf8SafeCHexEscape(text), "'");
}

std::string Mention(Node node) {
  switch (node.role()) {
    case Role::kArgument:
      return absl::StrCat("argument ", Quoted(node.name()));
    case Role::kResult:
      return absl::StrCat("result ", Quoted(node.name()));
    case Role::kControlResult:
      return absl::StrCat("control result ", Quoted(node.name()));
    default:
      return absl::StrCat(Quoted(node.name()), " (", absl::Utf8SafeCHexEscape(node.op()), ")");
  }
}

std::string MentionAll(absl::Span<const Node> nodes) {
  constexpr size_t kMaxShown = 5;
  const size_t shown = std::min(nodes.size(), kMaxShown);
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    const char* separator = i == 0 ? "" : i + 1 == nodes.size() ? " and " : ", ";
    absl::StrAppend(&text, separator, Quoted(nodes[i].name()));
  }
  if (shown < nodes.size()) absl::StrAppend(&text, " and ", nodes.size() - shown, " more");
  return text;
}

std::string Counted(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace grapnel
