#pragma once

#include <cstdint>
#include <string>

#include "optimizers/result.h"

namespace grapnel {

struct FileSizes {
  int64_t input = 0;
  int64_t output = 0;
};

// A few lines for the terminal: before and after, the passes that changed something, the repairs.
std::string OptimizeSummary(const OptimizeResult& result, FileSizes sizes);
// What the user should know besides: guessed fetches, undone passes. For standard error.
std::string OptimizeRemarks(const OptimizeResult& result);
// The file that `--report` writes.
std::string OptimizeReportAsJson(const OptimizeResult& result, FileSizes sizes);

}  // namespace grapnel
