#pragma once

// What ops do to special operands.

#include <cstdint>
#include <optional>

#include <absl/functional/function_ref.h>
#include <absl/strings/string_view.h>

#include "graph_view/node.h"

namespace grapnel {

// The value of a tensor, or null if it is not a constant.
using ConstantLookup = absl::FunctionRef<const Tensor*(Output)>;

// The one value that all elements of the tensor have, as a scalar, whatever its shape turns out to
// be: that of a constant, a Fill or a ZerosLike, also after reshaping and tiling.
std::optional<Tensor> UniformValue(Output tensor, ConstantLookup constant);
// Whether a scalar is this number. Both zeros are 0, and true is 1.
bool IsNumber(const Tensor& scalar, double number);

// The value of one input that makes an elementwise op of two inputs give the other one.
std::optional<double> NeutralOperand(Node node, int index);

// The op that gives the opposite truth value. Empty if there is none, as for `<` where a NaN can
// be.
absl::string_view NegatedComparison(Node node);

// Whether the op of `stronger` alone does what both ops do, in either order: Relu6 and Relu.
bool Subsumes(Node stronger, Node weaker);

// Whether a cast keeps every value.
bool IsLossless(DataType from, DataType to);

// What a node makes of the sign of a zero at one of its inputs.
enum class ZeroSign : uint8_t {
  kIgnored,   // Nothing, or nothing that TensorFlow's kernels agree on.
  kPassedOn,  // At most the sign of a zero in its results.
  kSeen,      // Other numbers: 1 / -0 is minus infinity.
};
ZeroSign EffectOfZeroSign(Input input, ConstantLookup constant);

}  // namespace grapnel
