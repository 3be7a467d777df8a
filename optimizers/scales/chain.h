#pragma once

#include <cstdint>
#include <vector>

#include "ops/linear.h"
#include "optimizers/rewriter.h"

namespace grapnel {

// Nodes in a row that together only scale and shift each channel of a tensor, and whose
// intermediate results nothing else reads. Reshapes and the like may stand between them.
class AffineChain {
 public:
  // The chain that reads `tensor`. With `shifts_only` it ends before the first scale.
  static AffineChain After(Rewriter& rewriter, Output tensor, ChannelAxis channels,
                           bool shifts_only = false);
  // The scales, without shifts, that `tensor` comes from.
  static AffineChain Before(Rewriter& rewriter, Output tensor, ChannelAxis channels);

  int size() const { return static_cast<int>(steps_.size()); }
  const ChannelAffine& total() const { return total_; }

  // Leaves one node that adds the whole shift, or none. The caller applies the scale.
  bool ReduceToShift(Rewriter& rewriter) const;
  // Leaves none. The caller applies the scale and the shift.
  void Remove(Rewriter& rewriter) const;

 private:
  struct Step {
    Input input;
    ChannelAxis channels;
  };

  explicit AffineChain(int64_t channels) : total_(ChannelAffine::Identity(channels)) {}

  NodeSpec ShiftSpec(Rewriter& rewriter, const Step& step) const;

  std::vector<Step> steps_;
  ChannelAffine total_;
};

}  // namespace grapnel
