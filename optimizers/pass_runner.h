#pragma once

#include <absl/types/span.h>

#include "optimizers/pass_context.h"
#include "optimizers/passes.h"

namespace grapnel {

class PassObserver;

// Runs the passes on a model without structural errors, in rounds until none changes anything, and
// fills `context.result().passes`. Each change is verified. A pass that fails or breaks a graph is
// undone and takes no further part.
void RunPasses(PassContext& context, absl::Span<const Pass> passes,
               PassObserver* observer = nullptr);

}  // namespace grapnel
