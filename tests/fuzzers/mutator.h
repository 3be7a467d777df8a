#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

namespace grapnel {

// A GraphDef that differs from this model in a few nodes, edges, attributes or options (see
// promises.h). Most mutants of a sound graph are sound. Empty if the bytes are no model.
std::optional<std::string> Mutant(absl::string_view bytes, uint64_t seed);

}  // namespace grapnel
