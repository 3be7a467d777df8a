#pragma once

#include <string>

#include <absl/strings/string_view.h>
#include <absl/types/span.h>

#include "graph_view/graph.h"

namespace grapnel {

// " Did you mean 'a' or 'b'?" for the names nearest to a misspelt one, or "" if none is near.
std::string Suggest(absl::string_view misspelt, absl::Span<const absl::string_view> names);
// Among the names of the graph's nodes.
std::string Suggest(absl::string_view misspelt, const Graph& graph);

}  // namespace grapnel
