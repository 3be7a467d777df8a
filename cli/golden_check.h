#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "analysis/diff/diff.h"
#include "cli/input_flags.h"

namespace grapnel {

// `optimize --check` and `--update`.
struct GoldenCheck {
  std::string path;
  bool update = false;

  // Without `-o`: a name that asks for the form of output which the golden holds.
  std::string StandInOutput() const;
  // Fails before the work is done if the golden is missing, or cannot be written.
  absl::Status Prepare(const ModelFile& file) const;
  // From the golden to the optimized file, as it would be written to `input.read.output`.
  absl::StatusOr<Diff> Compare(const ModelFile& file, const InputFlags& input,
                               std::optional<double> tolerance) const;
  absl::Status Write(const ModelFile& file, const InputFlags& input) const;
};

}  // namespace grapnel
