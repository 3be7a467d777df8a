#pragma once

#include <cstdint>
#include <optional>

#include <absl/strings/string_view.h>

#include "graph_view/shape.h"
#include "ops/layout/rule.h"

namespace grapnel::layout {

// Which axes of a tensor are which. Its last `spatial + 1` axes are the channel and the spatial
// ones, and those before them are leading. The tensor has two orders: the one that it is in, and
// the flipped one, with the channel at the other end of that block.
//
// Without a channel or without a spatial axis the two orders are the same, and the label is empty.
struct Label {
  int8_t spatial = 0;
  bool channels_first = false;  // In the input graph.

  explicit operator bool() const { return spatial > 0; }
  int block() const { return spatial + 1; }
  Label Flipped() const { return {spatial, !channels_first}; }
  bool operator==(const Label&) const = default;

  AxisRole RoleOf(int axis, int rank) const;
  // Axis i of the flipped order is axis Flip(rank)[i] of the present one.
  Dims Flip(int rank) const;
  // Where the axis stands in the flipped order.
  int64_t FlipAxis(int64_t axis, int rank) const;
  // A shape of too small a rank stays as it is.
  Shape FlipShape(const Shape& shape) const;
  // "nchw" or "nhwc", whatever the rank.
  absl::string_view name() const { return channels_first ? "nchw" : "nhwc"; }
};

// The label that these roles spell, if they are all known and spell one that is not empty.
std::optional<Label> LabelOf(const AxisRoles& roles);

// Element i of the result is element `permutation[i]`.
template <typename List>
List Permuted(const List& list, absl::Span<const int64_t> permutation) {
  List result;
  for (const int64_t index : permutation) result.push_back(list[index]);
  return result;
}

}  // namespace grapnel::layout
