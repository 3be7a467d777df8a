#include "analysis/suggest.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace grapnel {
namespace {

constexpr size_t kMaxSuggestions = 3;
constexpr int kMaxDistance = 6;
constexpr size_t kMaxComparedLength = 1024;  // The time grows with its square.

// Levenshtein's, blind to letter case. Anything past `limit` is limit + 1.
int EditDistance(absl::string_view a, absl::string_view b, int limit) {
  if (a.size() > kMaxComparedLength) return limit + 1;
  if (std::abs(static_cast<int64_t>(a.size() - b.size())) > limit) return limit + 1;
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    int diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const int change = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j]) ? 0 : 1;
      diagonal =
          std::exchange(row[j + 1], std::min({row[j] + 1, row[j + 1] + 1, diagonal + change}));
    }
    if (*std::min_element(row.begin(), row.end()) > limit) return limit + 1;
  }
  return row.back();
}

}  // namespace

std::string Suggest(absl::string_view misspelt, absl::Span<const absl::string_view> names) {
  const int limit = std::clamp(static_cast<int>(misspelt.size() / 3), 2, kMaxDistance);
  const std::string scoped = absl::StrCat("/", misspelt);
  std::vector<std::pair<int, absl::string_view>> near;
  for (const absl::string_view name : names) {
    int distance = EditDistance(misspelt, name, limit);
    // People leave out a name's scope, or its last part.
    if (absl::EndsWithIgnoreCase(name, scoped)) distance = std::min(distance, 1);
    if (absl::StartsWithIgnoreCase(name, misspelt)) distance = std::min(distance, limit);
    if (distance <= limit) near.emplace_back(distance, name);
  }
  const size_t count = std::min(near.size(), kMaxSuggestions);
  std::partial_sort(near.begin(), near.begin() + count, near.end());
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    const char* separator = i + 1 == count ? " or '" : ", '";
    absl::StrAppend(&text, i == 0 ? " Did you mean '" : separator, near[i].second, "'");
  }
  return count == 0 ? "" : text + "?";
}

std::string Suggest(absl::string_view misspelt, const Graph& graph) {
  std::vector<absl::string_view> names;
  for (const Node node : graph.nodes()) names.push_back(node.name());
  return Suggest(misspelt, names);
}

}  // namespace grapnel
