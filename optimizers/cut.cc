#include "optimizers/cut.h"

#include "ops/op_info.h"

namespace grapnel {
namespace {

std::optional<Cut> CutOf(const Rewriter& rewriter, Node node, int count) {
  const bool axis_first = Is(node, Trait::kAxisComesFirst);
  const Output axis = node.input(axis_first ? 0 : node.num_inputs() - 1);
  const std::optional<Dims> value = rewriter.ints(axis);
  if (!value || value->size() != 1) return std::nullopt;
  return Cut{axis, value->front(), node.inputs().subspan(axis_first ? 1 : 0, count)};
}

}  // namespace

std::optional<Cut> AsConcat(const Rewriter& rewriter, Node node) {
  return Is(node, Trait::kConcats) ? CutOf(rewriter, node, node.num_inputs() - 1) : std::nullopt;
}

std::optional<Cut> AsSplit(const Rewriter& rewriter, Node node) {
  return Is(node, Trait::kSplits) ? CutOf(rewriter, node, 1) : std::nullopt;
}

}  // namespace grapnel
