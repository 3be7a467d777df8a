#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "analysis/diff/diff.h"
#include "analysis/diff/listing.h"
#include "cli/command.h"
#include "cli/input_flags.h"

namespace grapnel {

// Of a model in any form, or of a .golden file.
absl::StatusOr<Listing> ReadListing(InputFlags input);

struct DiffFlags {
  PairFlags inputs;
  std::optional<double> tolerance;
  bool all = false;

  void Define(Flags& flags);
  absl::StatusOr<Diff> Run() const;
};

// Says so if the tolerance could not be applied to every tensor.
void NoteHashedTensors(const Diff& diff, std::optional<double> tolerance);

}  // namespace grapnel
