#pragma once

// The rules of the arithmetic pass. Each is offered pure nodes, and removes a node or moves an edge
// upstream, so that together they come to an end.

#include <optional>

#include "optimizers/arithmetic/zero_signs.h"
#include "optimizers/rewriter.h"

namespace grapnel {

// Neutral operands, repeated ops, negations, selections and casts.
bool SimplifyElementwise(Rewriter& rewriter, ZeroSigns& signs, Node node);
// Reshapes, transposes and the other ops that may leave all elements in their order.
bool SimplifyReshaping(Rewriter& rewriter, Node node);
// Slices and pads.
bool SimplifySlicing(Rewriter& rewriter, Node node);
// Concats, packs, and the ops that take their results apart again.
bool SimplifyJoining(Rewriter& rewriter, Node node);
// The rewrites that need `--fast-math`.
bool SimplifyInexactly(Rewriter& rewriter, Node node);

// What the rules share.

// The one value of all the tensor's elements, as a scalar.
std::optional<Tensor> UniformOf(const Rewriter& rewriter, Output tensor);
bool IsAll(const Rewriter& rewriter, Output tensor, double number);
// Whether broadcasting `kept` against `other` leaves its shape as it is.
bool Absorbs(Rewriter& rewriter, Output kept, Output other);
// Whether the tensor's node is pure, so that a reader may take its inputs instead, and they then
// still hold what they held for it.
bool CanBypass(Rewriter& rewriter, Output tensor);

}  // namespace grapnel
