#include "ops/shape_patterns.h"

#include <memory>
#include <optional>
#include <utility>

namespace grapnel {

int64_t DimQuotient(int64_t size, int64_t divisor) {
  return size >= 0 && divisor > 0 && size % divisor == 0 ? size / divisor : kUnknownDim;
}

Shape EitherShape(const Shape& a, const Shape& b) { return Meet(a, b).value_or(Shape()); }

Shape AssumeRank(const Shape& shape, int rank) {
  return shape.rank() == rank ? shape : Shape::OfRank(rank);
}

Shape Appended(const Shape& front, const Shape& back) {
  if (!front.has_rank() || !back.has_rank() || front.rank() + back.rank() > kMaxRank) return {};
  Dims dims = front.dims();
  dims.insert(dims.end(), back.dims().begin(), back.dims().end());
  return Shape(std::move(dims));
}

Shape DropFirstAxes(const Shape& shape, int64_t count) {
  if (count < 0 || count > shape.rank()) return {};
  return Shape(Dims(shape.dims().begin() + count, shape.dims().end()));
}

Shape DropLastAxes(const Shape& shape, int64_t count) {
  if (count < 0 || count > shape.rank()) return {};
  return Shape(Dims(shape.dims().begin(), shape.dims().end() - count));
}

Shape ReplaceDim(Shape shape, int64_t axis, int64_t size) {
  const std::optional<int> index = NormalizeAxis(axis, shape.rank());
  if (!index) return {};
  Dims dims = shape.dims();
  dims[*index] = size;
  return Shape(std::move(dims));
}

Facts HandleTo(std::vector<Shape> held, Shape shape) {
  return {.shape = std::move(shape),
          .held = std::make_shared<const std::vector<Shape>>(std::move(held))};
}

Shape HeldShape(const Facts& handle, int index) {
  return handle.held && index < handle.held->size() ? (*handle.held)[index] : Shape();
}

}  // namespace grapnel
