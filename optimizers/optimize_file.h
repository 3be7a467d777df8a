#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "formats/model_file.h"
#include "optimizers/options.h"
#include "optimizers/result.h"

namespace grapnel {

class PassObserver;

// Optimize, for a file that was read with these options: it freezes first if they say so, and
// brings the signatures in line with what `options` change in the interface.
absl::StatusOr<OptimizeResult> OptimizeFile(ModelFile& file, const ReadOptions& read,
                                            const std::string& checkpoint,
                                            const OptimizeOptions& options,
                                            PassObserver* observer = nullptr);

}  // namespace grapnel
