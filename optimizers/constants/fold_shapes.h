#pragma once

#include <optional>

#include "optimizers/rewriter.h"

namespace grapnel {

// Removes shape arithmetic where the sizes that are not known do not matter.
bool FoldShapeArithmetic(Rewriter& rewriter, Node node);

// The second input of a Reshape that gives this shape. Empty with more than one unknown size, and
// if an empty axis leaves the unknown one open.
std::optional<Tensor> ReshapeTarget(const Shape& shape);

}  // namespace grapnel
