#pragma once

#include <vector>

#include "optimizers/rewriter.h"

namespace grapnel {

// Where in a graph -0 and +0 are interchangeable. It is computed when first asked.
class ZeroSigns {
 public:
  explicit ZeroSigns(const Rewriter& rewriter) : rewriter_(rewriter) {}

  // Whether an op further on may turn the sign of a zero in the node's result into another number.
  bool MayMatter(Node node);

 private:
  void Compute();

  const Rewriter& rewriter_;
  std::vector<bool> matters_;  // By id.
};

}  // namespace grapnel
