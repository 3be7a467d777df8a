#pragma once

#include "optimizers/result.h"
#include "report/document.h"
#include "report/optimize_report.h"

namespace grapnel {

// What `--report` writes for people.
Document OptimizeDocument(const OptimizeResult& result, const RunFacts& facts);

}  // namespace grapnel
