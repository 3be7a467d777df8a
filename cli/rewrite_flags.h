#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "cli/command.h"
#include "cli/input_flags.h"
#include "optimizers/options.h"
#include "optimizers/result.h"

namespace grapnel {

// `--set` and `--shape`.
struct BindingFlags {
  std::vector<std::string> values;
  std::vector<std::string> shapes;

  void Define(Flags& flags, const std::string& set_help, const std::string& shape_help);
  absl::Status AddTo(OptimizeOptions& options) const;
};

// The flags of `optimize` that decide what the output is. The library takes the same ones.
struct RewriteFlags {
  InputFlags input;
  std::string checkpoint;
  BindingFlags bindings;
  std::string layout;
  std::string target;
  std::string io_layout;
  std::vector<std::string> passes;
  std::optional<int64_t> max_fold_bytes;
  bool strict = false;
  OptimizeOptions options;

  void Define(Flags& flags);  // Without those of InputFlags::Define.
  absl::StatusOr<OptimizeOptions> Options() const;
};

// Whether `--strict` refuses the result.
bool HasWarnings(const OptimizeResult& result);

}  // namespace grapnel
