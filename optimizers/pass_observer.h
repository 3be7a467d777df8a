#pragma once

#include <absl/strings/string_view.h>

namespace grapnel {

// Follows a run of the pipeline from outside.
class PassObserver {
 public:
  virtual ~PassObserver() = default;

  virtual void PassStarts(absl::string_view pass) = 0;
  // After the change has been verified.
  virtual void PassChanged(absl::string_view pass) = 0;
};

}  // namespace grapnel
