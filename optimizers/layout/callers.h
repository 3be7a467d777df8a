#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "optimizers/pass_context.h"

namespace grapnel::layout {

// Who uses each function of a model.
class Callers {
 public:
  struct Site {
    Node node;
    int function;  // Its place in the node's Call.
  };

  explicit Callers(const PassContext& context);

  const std::vector<Site>& sites(const Graph& function) const;
  // Whether anything but those sites relies on the function's signature.
  bool HasOtherUsers(const Graph& function) const { return used_otherwise_.contains(&function); }
  // Whether it may run on a CPU whatever its nodes' devices say: in a dataset, or under a call that
  // is pinned to one.
  bool RunsOnCpu(const Graph& function) const { return on_cpu_.contains(&function); }

 private:
  absl::flat_hash_map<const Graph*, std::vector<Site>> sites_;
  absl::flat_hash_set<const Graph*> used_otherwise_;
  absl::flat_hash_set<const Graph*> on_cpu_;
};

bool IsPinnedToCpu(Node node);
// Whether TensorFlow pairs the function with another one, so that a copy would not do in its place.
bool IsPaired(const PassContext& context, const Graph& function);

}  // namespace grapnel::layout
