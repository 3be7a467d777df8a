#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include <absl/container/inlined_vector.h>
#include <absl/types/span.h>

namespace grapnel {

// Sizes, axes or any other short list of integers.
using Dims = absl::InlinedVector<int64_t, 5>;

inline constexpr int64_t kUnknownDim = -1;
inline constexpr int kMaxRank = 254;  // TensorFlow's limit.

// Empty if a size is negative or the product overflows.
std::optional<int64_t> NumElements(absl::Span<const int64_t> dims);

// What is known of a tensor's shape: nothing, or its rank and some of its sizes.
class Shape {
 public:
  Shape() = default;  // Of unknown rank; so is `Shape{}`. A scalar is Shape::Scalar().
  explicit Shape(Dims dims);
  Shape(std::initializer_list<int64_t> dims) : Shape(Dims(dims)) {}
  static Shape Scalar() { return Shape(Dims()); }
  static Shape OfRank(int64_t rank);  // Of unknown rank if there is no such rank.

  bool has_rank() const { return has_rank_; }
  int rank() const { return has_rank_ ? static_cast<int>(dims_.size()) : -1; }
  const Dims& dims() const { return dims_; }
  // A negative axis counts from the end. kUnknownDim if there is no such axis.
  int64_t dim(int64_t axis) const;
  bool is_full() const;
  std::optional<int64_t> num_elements() const;

  // "[-1,3]", or "?" for an unknown rank.
  std::string ToString() const;
  bool operator==(const Shape&) const = default;

 private:
  bool has_rank_ = false;
  Dims dims_;
};

// What holds for a tensor that has one shape or the other.
Shape Join(const Shape& a, const Shape& b);
// What holds for a tensor that has both shapes. Empty if they contradict each other.
std::optional<Shape> Meet(const Shape& a, const Shape& b);

}  // namespace grapnel
