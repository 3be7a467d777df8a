#pragma once

#include <optional>

#include "analysis/symbolic_sizes.h"
#include "optimizers/rewriter.h"

namespace grapnel {

// Removes the shape arithmetic of one graph where the sizes that are not known do not matter.
class ShapeFolder {
 public:
  explicit ShapeFolder(Rewriter& rewriter) : rewriter_(rewriter) {}

  bool Fold(Node node);

 private:
  const SymbolicTensor& Symbolic(Output tensor);
  Shape ReshapedShape(Node reshape);
  bool FoldReshape(Node reshape);
  bool FoldGradientAxes(Node sum);
  bool ReadShapeUpstream(Node reader);

  Rewriter& rewriter_;
  std::optional<SymbolicSizes> sizes_;
};

// The second input of a Reshape that gives this shape. Empty with more than one unknown size, and
// if an empty axis leaves the unknown one open.
std::optional<Tensor> ReshapeTarget(const Shape& shape);

}  // namespace grapnel
