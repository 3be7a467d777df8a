#pragma once

#include <optional>
#include <vector>

#include "graph_view/graph.h"

namespace grapnel {

// How a node hands its inputs to functions and takes their results.
struct Call {
  enum class Kind : uint8_t {
    kPlain,   // One function, named by `f` or by the op itself.
    kBranch,  // One of the functions, chosen by input 0: then and else for an If, in order for a
              // Case.
    kLoop,    // The condition and the body. The body's results are its next arguments.
  };

  Kind kind = Kind::kPlain;
  std::vector<Graph*> functions;
  // Argument i of each function is input `first_input + i`. Output i is result i of each function
  // but a loop's condition.
  int first_input = 0;

  bool YieldsOutputs(int function) const { return kind != Kind::kLoop || function == 1; }
};

// Empty for any other node, also one that uses a function in its own way, as a dataset op does.
// Empty too if a function is missing or opaque, or has other numbers of arguments and results than
// the node.
std::optional<Call> CallOf(Node node);

// The node's attribute that names `call.functions[function]`, changed to name another function. For
// a call by the op's name, use Graph::SetOp.
AttrMap WithCallee(Node node, int function, const Graph& callee);

}  // namespace grapnel
