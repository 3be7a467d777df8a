#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Drops the attributes that have their default value, which an older runtime may not know.
absl::Status StripDefaultAttrs(PassContext& context);

}  // namespace grapnel
