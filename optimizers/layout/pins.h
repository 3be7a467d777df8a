#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "optimizers/pass_context.h"

namespace grapnel::layout {

// Which outputs of the pinned nodes the model's users can read.
class Pins {
 public:
  explicit Pins(const PassContext& context);

  // In order. Empty if the node is not pinned.
  std::vector<int> PortsOf(Node node) const;
  bool Fetches(Output tensor) const;
  // Whether `--io-layout` may change the node's axis order: nothing but fetches and feeds name it.
  bool MayReorder(Node node) const;

 private:
  struct Pin {
    std::vector<int> ports;
    bool is_kept = false;
  };

  absl::flat_hash_map<Node, Pin> pins_;
};

}  // namespace grapnel::layout
