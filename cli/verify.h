#pragma once

#include <vector>

#include <absl/types/span.h>

#include "analysis/diagnostic.h"
#include "cli/command.h"
#include "cli/input_flags.h"

namespace grapnel {

struct VerifyFlags {
  InputFlags input;
  bool strict = false;

  void Define(Flags& flags);
  // For a file that `input` has read.
  std::vector<Diagnostic> Run(ModelFile& file) const;
  bool Fails(absl::Span<const Diagnostic> diagnostics) const;
};

}  // namespace grapnel
