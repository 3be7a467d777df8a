#include "graph_view/shape.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace grapnel {

std::optional<int64_t> NumElements(absl::Span<const int64_t> dims) {
  if (absl::c_any_of(dims, [](int64_t dim) { return dim < 0; })) return std::nullopt;
  // Overflow counts even beside a size of zero, so that no product of some of the sizes overflows.
  int64_t product = 1;
  for (const int64_t dim : dims) {
    if (dim != 0 && __builtin_mul_overflow(product, dim, &product)) return std::nullopt;
  }
  return absl::c_linear_search(dims, 0) ? 0 : product;
}

Shape::Shape(Dims dims) : has_rank_(true), dims_(std::move(dims)) {
  for (int64_t& dim : dims_) dim = std::max(dim, kUnknownDim);
}

Shape Shape::OfRank(int64_t rank) {
  return rank < 0 || rank > kMaxRank ? Shape() : Shape(Dims(rank, kUnknownDim));
}

int64_t Shape::dim(int64_t axis) const {
  const auto rank = static_cast<int64_t>(dims_.size());
  if (axis < -rank || axis >= rank) return kUnknownDim;
  return dims_[axis < 0 ? axis + rank : axis];
}

bool Shape::is_full() const { return has_rank_ && !absl::c_linear_search(dims_, kUnknownDim); }

std::optional<int64_t> Shape::num_elements() const {
  return has_rank_ ? NumElements(dims_) : std::nullopt;
}

std::string Shape::ToString() const {
  return has_rank_ ? absl::StrCat("[", absl::StrJoin(dims_, ","), "]") : "?";
}

Shape Join(const Shape& a, const Shape& b) {
  if (!a.has_rank() || a.rank() != b.rank()) return {};
  Dims dims = a.dims();
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (dims[axis] != b.dims()[axis]) dims[axis] = kUnknownDim;
  }
  return Shape(std::move(dims));
}

std::optional<Shape> Meet(const Shape& a, const Shape& b) {
  if (!a.has_rank()) return b;
  if (!b.has_rank()) return a;
  if (a.rank() != b.rank()) return std::nullopt;
  Dims dims = a.dims();
  for (int axis = 0; axis < a.rank(); ++axis) {
    const int64_t other = b.dims()[axis];
    if (dims[axis] == kUnknownDim) dims[axis] = other;
    if (other != kUnknownDim && dims[axis] != other) return std::nullopt;
  }
  return Shape(std::move(dims));
}

}  // namespace grapnel
