#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "cli/scratch_folder.h"

namespace grapnel {

struct ChildExit {
  bool succeeded = false;
  std::string description;  // "exited with status 1: " and the end of what it printed.
};

// Runs a program from the PATH, without a shell, and with all that it prints sent to a file in
// `folder`. Fails if it cannot be started. With `cpu_seconds`, it is ended once it has used them.
absl::StatusOr<ChildExit> RunChild(std::vector<std::string> arguments, const ScratchFolder& folder,
                                   int cpu_seconds = 0);

}  // namespace grapnel
