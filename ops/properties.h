#pragma once

#include <absl/functional/function_ref.h>

#include "graph_view/node.h"
#include "ops/facts.h"

// Questions about a node whose answers depend on its types, attributes or neighbours, and so cannot
// be traits of its op.

namespace grapnel {

// Whether swapping the node's two inputs leaves every bit of the result, NaN payloads aside.
bool IsExactlyCommutative(Node node);

// Whether the node sums or stacks copies of one tensor. TensorFlow 2.19's own optimizer rewrites
// that with a new constant, which it ties to port 0 of a Switch even if the node reads port 1.
bool RepeatsOneInput(Node node);

// Whether a node that forwards its input gives it a buffer of its own.
bool CopiesInput(Node node);
// Whether a reader writes into the tensor's buffer, so that no other tensor may share it.
bool MayBeOverwritten(Output tensor);

// Whether an attribute gives the node a meaning for a compiler, such as the edge of a cluster.
bool IsMarkedToStay(Node node);

// Whether the node passes on its inputs, but not their gradients.
bool OverridesGradient(Node node);

// Whether the node's kernel keeps something from one run to the next, so that a copy of the node
// would not do the same: a seeded generator, a table without a shared name.
bool KeepsOwnState(Node node);
// Whether the node's name is also the name of its resource.
bool NamesItsResource(Node node);

// Whether a pure node succeeds on all inputs that have these facts, with a result of modest size.
bool CannotFail(Node node, absl::FunctionRef<const Facts&(Output)> facts);

}  // namespace grapnel
