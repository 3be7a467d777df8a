#pragma once

#include <cstdint>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>
#include <absl/types/span.h>

namespace grapnel {

class PassContext;

// The pipeline sees from the journal whether a pass changed anything, and undoes one that fails.
struct Pass {
  enum class When : uint8_t { kByDefault, kOnRequest };
  enum class Stage : uint8_t {
    kRepeated,  // Runs in rounds with the others until none changes anything.
    kFinal,  // Runs once after that, since the repeated passes would undo it or not see through it.
  };

  absl::string_view name;
  absl::string_view help;  // One sentence.
  absl::Status (*run)(PassContext& context);
  When when = When::kByDefault;
  Stage stage = Stage::kRepeated;
};

// In the order in which they run.
absl::Span<const Pass> AllPasses();

}  // namespace grapnel
