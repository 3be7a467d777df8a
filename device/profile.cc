#include "device/profile.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

namespace grapnel {
namespace {

// A later generation takes the newest that there are estimates for.
const char* GenerationOf(absl::string_view compute_capability) {
  double number = 0;
  if (!absl::SimpleAtod(compute_capability, &number) || number >= 9) return "hopper";
  if (number >= 8) return "ampere";
  if (number >= 7.5) return "turing";
  return number >= 7 ? "volta" : "pascal";
}

}  // namespace

std::string DeviceInfo::ToString() const {
  return absl::StrCat(name, " with CUDA ", cuda, uses_tf32 ? ", TF32" : "", " and cuDNN ", cudnn);
}

Profile Profile::For(const DeviceInfo& device) {
  return {.device = device, .fallback = GenerationOf(device.compute_capability)};
}

absl::Status Profile::CheckDevice(const DeviceInfo& other) const {
  if (other == device) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("it was measured on ", device.ToString(), ", and this is ", other.ToString(),
                   ". Their times do not mix, so write to another file."));
}

}  // namespace grapnel
