#pragma once

// What tf.saved_model.load takes from the graph to rebuild a TensorFlow 2 model's objects. Field
// numbers are those of proto/object_graph.proto.

#include <set>
#include <string>

#include <absl/strings/string_view.h>

#include "graph_view/graph.h"

namespace grapnel {

struct ObjectGraphUses {
  std::set<std::string> functions;
  // Functions whose inner tensors a custom gradient captures by name.
  std::set<std::string> sealed_functions;
  // Const nodes of the main graph.
  std::set<std::string> constants;
};

ObjectGraphUses UsesOf(absl::string_view object_graph);

// The loader reads a constant's `value` attribute and runs nothing. So where a Const has become an
// Identity of its twin, the object must name the twin.
std::string WithConstantsResolved(absl::string_view object_graph, const Graph& graph);

}  // namespace grapnel
