#pragma once

#include <string>
#include <vector>

namespace grapnel {

// Indented lines with their cells lined up, and made safe for a terminal. A rare long cell pushes
// its own line out rather than widen the column.
std::string Columns(const std::vector<std::vector<std::string>>& rows);

}  // namespace grapnel
