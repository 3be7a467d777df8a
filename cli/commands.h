#pragma once

#include <functional>

#include "cli/command.h"

namespace grapnel {

std::function<ExitCode()> DefineOptimize(Flags& flags);

std::function<ExitCode()> DefineVerify(Flags& flags);

std::function<ExitCode()> DefineSort(Flags& flags);

std::function<ExitCode()> DefineInspect(Flags& flags);

std::function<ExitCode()> DefinePasses(Flags& flags);

}  // namespace grapnel
