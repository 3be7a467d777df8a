#pragma once

#include <absl/status/status.h>

namespace grapnel {

class PassContext;

// Takes the dummy scalar out of the chain of conds that the old tf.case builds, so that TensorFlow
// infers the shape of its result.
absl::Status DropCaseDummies(PassContext& context);

}  // namespace grapnel
