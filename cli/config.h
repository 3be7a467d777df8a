#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "cli/command.h"

namespace grapnel {

struct Setting {
  std::string flag;  // With its dashes.
  std::vector<std::string> values;
};

// What a `--config` file says for one command. The whole file is checked, so that a misspelled key
// is an error whichever command reads it.
absl::StatusOr<std::vector<Setting>> ReadConfig(const std::string& path, const CommandSpec& command,
                                                const std::vector<CommandSpec>& commands,
                                                std::vector<std::string>& notes);

}  // namespace grapnel
