#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Removes loops that never run and needless loop variables, and hoists invariants.
absl::Status SimplifyLoops(PassContext& context);

}  // namespace grapnel
