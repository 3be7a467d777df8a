#include "optimizers/layout/label.h"

#include <algorithm>
#include <numeric>

#include <absl/algorithm/container.h>

namespace grapnel::layout {

AxisRole Label::RoleOf(int axis, int rank) const {
  if (axis < rank - block()) return AxisRole::kLeading;
  const int channel = channels_first ? rank - block() : rank - 1;
  return axis == channel ? AxisRole::kChannel : AxisRole::kSpatial;
}

Dims Label::Flip(int rank) const {
  Dims permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  if (spatial == 0 || rank < block()) return permutation;
  int64_t* first = permutation.end() - block();
  std::rotate(first, channels_first ? first + 1 : permutation.end() - 1, permutation.end());
  return permutation;
}

int64_t Label::FlipAxis(int64_t axis, int rank) const {
  const int64_t from_front = axis < 0 ? axis + rank : axis;
  const int64_t moved = Flipped().Flip(rank)[from_front];
  return moved == from_front ? axis : moved;
}

Shape Label::FlipShape(const Shape& shape) const {
  return shape.has_rank() ? Shape(Permuted(shape.dims(), Flip(shape.rank()))) : shape;
}

std::optional<Label> LabelOf(const AxisRoles& roles) {
  const int rank = static_cast<int>(roles.size());
  const Label label{static_cast<int8_t>(absl::c_count(roles, AxisRole::kSpatial)),
                    rank > 0 && roles.back() != AxisRole::kChannel};
  if (!label || label.block() > rank) return std::nullopt;
  for (int axis = 0; axis < rank; ++axis) {
    if (roles[axis] != label.RoleOf(axis, rank)) return std::nullopt;
  }
  return label;
}

}  // namespace grapnel::layout
