#include "ops/element_order.h"

#include <optional>

#include <absl/algorithm/container.h>

#include "ops/dims.h"
#include "ops/op_info.h"
#include "ops/strided_slice.h"

namespace grapnel {
namespace {

using enum ElementOrder;
using FactsOf = absl::FunctionRef<const Facts&(Output)>;

bool AllAre(const Facts& facts, int64_t number) {
  const std::optional<Dims> values = facts.ints();
  return values && absl::c_count(*values, number) == values->size();
}

ElementOrder SameIf(bool condition) { return condition ? kSame : kChanged; }

// For an op that works along the axes that input 1 names.
bool NamesOnlyUnitAxes(Node node, FactsOf facts) {
  const std::optional<Dims> axes = facts(node.input(1)).ints();
  const Shape& input = facts(node.input(0)).shape;
  return axes && absl::c_all_of(*axes, [&](int64_t axis) { return input.dim(axis) == 1; });
}

ElementOrder OfReduction(Node node, FactsOf facts) {
  // Without a kernel, nothing says that the op leaves a single term as it is.
  if (InfoOf(node).kernel == nullptr || !NamesOnlyUnitAxes(node, facts)) return kChanged;
  const bool keeps = node.attr("keep_dims").b() || facts(node.input(1)).value->size() == 0;
  return keeps ? kSame : kSameButUnitAxes;
}

ElementOrder OfTranspose(Node node, FactsOf facts) {
  const std::optional<Dims> permutation = facts(node.input(1)).ints();
  if (!permutation || !InverseOfPermutation(*permutation)) return kChanged;
  if (absl::c_is_sorted(*permutation)) return kSame;
  Dims moved;
  for (const int64_t axis : *permutation) {
    if (facts(node.input(0)).shape.dim(axis) != 1) moved.push_back(axis);
  }
  return absl::c_is_sorted(moved) ? kSameButUnitAxes : kChanged;
}

ElementOrder OfSlice(Node node, FactsOf facts) {
  const std::optional<Dims> sizes = facts(node.input(2)).ints();
  if (!sizes || !AllAre(facts(node.input(1)), 0)) return kChanged;
  for (int axis = 0; axis < sizes->size(); ++axis) {
    const int64_t size = (*sizes)[axis];
    if (size != -1 && size != facts(node.input(0)).shape.dim(axis)) return kChanged;
  }
  return kSame;
}

ElementOrder OfStridedSlice(Node node, FactsOf facts) {
  const Shape& input = facts(node.input(0)).shape;
  const std::optional<StridedSliceSpec> spec = DecodeStridedSlice(
      node, input.rank(), facts(node.input(1)), facts(node.input(2)), facts(node.input(3)));
  if (!spec) return kChanged;
  bool shrinks = false;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const SlicedAxis& sliced = spec->axes[axis];
    const int64_t size = input.dim(axis);
    if (sliced.shrunk ? size != 1 || !sliced.Range(size) : !sliced.IsWhole(size)) return kChanged;
    shrinks |= sliced.shrunk;
  }
  return shrinks || spec->result_axes.size() != input.rank() ? kSameButUnitAxes : kSame;
}

ElementOrder OfBroadcast(Node node, FactsOf facts) {
  const std::optional<int64_t> count = facts(node.input(0)).shape.num_elements();
  return count > 0 && count == facts(node.output()).shape.num_elements() ? kSameElements : kChanged;
}

}  // namespace

ElementOrder ElementOrderOf(Node node, FactsOf facts) {
  const absl::string_view op = node.op();
  if (Is(node, Trait::kReshapes)) return op == "Reshape" ? kSameElements : kSameButUnitAxes;
  if (Is(node, Trait::kReduction)) return OfReduction(node, facts);
  if (Is(node, Trait::kPads)) return SameIf(AllAre(facts(node.input(1)), 0));
  if (op == "Transpose") return OfTranspose(node, facts);
  if (op == "Slice") return OfSlice(node, facts);
  if (op == "StridedSlice") return OfStridedSlice(node, facts);
  if (op == "Tile") return SameIf(AllAre(facts(node.input(1)), 1));
  if (op == "BroadcastTo") return OfBroadcast(node, facts);
  if (op == "ReverseV2") return SameIf(NamesOnlyUnitAxes(node, facts));
  if (op == "Pack") return node.num_inputs() == 1 ? kSameButUnitAxes : kChanged;
  if (op == "Unpack") return node.num_outputs() == 1 ? kSameButUnitAxes : kChanged;
  if (op == "EnsureShape") {
    const Shape& input = facts(node.input(0)).shape;
    return SameIf(Meet(input, node.attr("shape").shape()) == input);
  }
  return kChanged;
}

}  // namespace grapnel
