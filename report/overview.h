#pragma once

#include <string>

#include "analysis/overview.h"
#include "report/json.h"

namespace grapnel {

std::string OverviewAsText(const Overview& overview);
Json OverviewAsJson(const Overview& overview);

}  // namespace grapnel
