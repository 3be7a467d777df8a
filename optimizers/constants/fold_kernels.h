#pragma once

#include <cstdint>

#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include "optimizers/rewriter.h"

namespace grapnel {

// Evaluates the ops of one graph whose inputs are all constants.
class KernelFolder {
 public:
  explicit KernelFolder(Rewriter& rewriter);

  // Whether the last bit of the node's result may differ from TensorFlow's, where that bit can
  // decide a whole number or a comparison further on: Floor(Log(8) / Log(2)) is 2 or 3.
  bool IsTooSensitive(Node node) const { return sensitive_.contains(node); }
  bool Fold(Node node);

 private:
  Node NextInChain(Node node) const;

  Rewriter& rewriter_;
  absl::flat_hash_set<Node> sensitive_;
};

// The outputs that a constant can stand in for.
absl::InlinedVector<Output, 2> Replaceable(Node node);
// How many bytes more a folded constant may take than those that it replaces.
int64_t Allowance(const Rewriter& rewriter);
bool HasConstantInputs(const Rewriter& rewriter, Node node);

}  // namespace grapnel
