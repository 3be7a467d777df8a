#pragma once

#include <cstdint>

#include <absl/functional/function_ref.h>

namespace grapnel {

// Calls `work` on ranges that together cover [0, count), on the cores that the process may use if
// there is enough to do. An item is `item_size` elements. The ranges do not depend on the number of
// cores. False if any call is; the others may then be skipped.
bool ParallelFor(int64_t count, int64_t item_size,
                 absl::FunctionRef<bool(int64_t begin, int64_t end)> work);

}  // namespace grapnel
