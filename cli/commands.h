#pragma once

#include <functional>
#include <vector>

#include "cli/command.h"

namespace grapnel {

// In the order of the help text.
std::vector<Command> AllCommands();

// All that `main` does. It changes how the process handles signals.
int RunProgram(int argc, char** argv);

std::function<ExitCode()> DefineOptimize(Flags& flags);

std::function<ExitCode()> DefineVerify(Flags& flags);

std::function<ExitCode()> DefineSort(Flags& flags);

std::function<ExitCode()> DefineInspect(Flags& flags);

std::function<ExitCode()> DefineDiff(Flags& flags);

std::function<ExitCode()> DefineCompare(Flags& flags);

std::function<ExitCode()> DefineDraw(Flags& flags);

std::function<ExitCode()> DefineTransform(Flags& flags);

std::function<ExitCode()> DefineCalibrate(Flags& flags);

std::function<ExitCode()> DefinePasses(Flags& flags);

std::function<ExitCode()> DefineCompletion(Flags& flags);

}  // namespace grapnel
