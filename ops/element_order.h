#pragma once

// Many ops do nothing for some arguments: a Pad by zero, a Sum over axes of size one.

#include <cstdint>

#include <absl/functional/function_ref.h>

#include "graph_view/node.h"
#include "ops/facts.h"

namespace grapnel {

// How output 0 of a node relates to input 0. Each value promises more than those before it.
enum class ElementOrder : uint8_t {
  kChanged,
  kSameElements,     // In the same order, in any shape.
  kSameButUnitAxes,  // Axes of size one may have come or gone; all others are as they were.
  kSame,
};

ElementOrder ElementOrderOf(Node node, absl::FunctionRef<const Facts&(Output)> facts);

}  // namespace grapnel
