#pragma once

// One function for each transform. One that fails has not changed the model, or has left its
// changes in the journal.

#include <absl/status/status.h>

#include "optimizers/transforms/script.h"
#include "optimizers/transforms/transforms.h"

namespace grapnel::transforms {

// Through the pipeline's passes.
absl::Status StripUnusedNodes(const TransformCall& call, TransformContext& context);
absl::Status FoldConstants(const TransformCall& call, TransformContext& context);
absl::Status FoldBatchNorms(const TransformCall& call, TransformContext& context);
absl::Status MergeDuplicateNodes(const TransformCall& call, TransformContext& context);

// Plain edits, which do what they are told.
absl::Status RemoveNodes(const TransformCall& call, TransformContext& context);
absl::Status SortByExecutionOrder(const TransformCall& call, TransformContext& context);
absl::Status AddDefaultAttributes(const TransformCall& call, TransformContext& context);
absl::Status RemoveDevice(const TransformCall& call, TransformContext& context);
absl::Status RemoveAttribute(const TransformCall& call, TransformContext& context);
absl::Status RenameOp(const TransformCall& call, TransformContext& context);

absl::Status RoundWeights(const TransformCall& call, TransformContext& context);
absl::Status QuantizeWeights(const TransformCall& call, TransformContext& context);

}  // namespace grapnel::transforms
