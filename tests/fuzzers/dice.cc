#include "tests/fuzzers/dice.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

namespace grapnel {

int64_t Dice::Integer() {
  if (!OneIn(12)) return Pick<int64_t>({0, 0, 1, 1, 1, 2, 2, 3, 4, -1, -1, -2});
  return Pick<int64_t>(
      {7, -7, 64, 255, 1 << 20, INT32_MAX, INT32_MIN, int64_t{1} << 31, INT64_MAX, INT64_MIN});
}

DataType Dice::Type() {
  using enum DataType;
  if (OneIn(10)) return static_cast<DataType>(Below(32));
  return Pick<DataType>({kFloat, kFloat, kFloat, kInt32, kInt32, kInt64, kBool, kHalf, kString});
}

Dims Dice::Sizes() {
  Dims dims(Pick<int>({0, 0, 1, 1, 1, 2, 2, 3, 4, 4, 5}));
  for (int64_t& dim : dims)
    dim = OneIn(30) ? Pick<int64_t>({0, 300, 1 << 30, INT64_MAX}) : 1 + Below(4);
  return dims;
}

Shape Dice::PartialShape() {
  Dims dims = Sizes();
  for (int64_t& dim : dims) dim = OneIn(4) ? kUnknownDim : dim;
  return OneIn(8) ? Shape() : Shape(dims);
}

Tensor Dice::Filled(DataType type, Dims dims) {
  const int64_t size = std::min<int64_t>(NumElements(dims).value_or(0), 32);
  const int64_t stored = OneIn(3) ? std::min<int64_t>(size, 1 + Below(2)) : size;
  if (type == DataType::kString) {
    return Tensor::FromStrings(std::move(dims),
                               std::vector<std::string>(stored, OneIn(2) ? "" : "a"));
  }
  if (SizeOf(type) == 0) return Tensor::WithoutValues(type, std::move(dims));
  if (IsFloating(type)) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    std::vector<double> reals(stored);
    for (double& real : reals) {
      real = OneIn(10) ? Pick<double>({-0.0, 1e-40, 1e30, kInfinity, kInfinity - kInfinity})
                       : Pick<double>({0, 1, 1, -1, 0.5, 2, 3});
    }
    return Tensor::FromDoubles(type, std::move(dims), reals);
  }
  std::vector<int64_t> ints(stored);
  for (int64_t& each : ints) each = Integer();
  if (dims.size() == 1 && OneIn(2)) {
    std::iota(ints.begin(), ints.end(), 0);
    for (size_t i = 1; i < ints.size(); ++i) std::swap(ints[i], ints[Below(i + 1)]);
  }
  return Tensor::FromInts(type, std::move(dims), ints);
}

Tensor Dice::TensorOf(DataType type) {
  // An integer is mostly an axis, a shape or the paddings of an image.
  const bool is_index = IsInteger(type) && !OneIn(4);
  return Filled(type, is_index ? Pick<Dims>({{}, {}, {1}, {2}, {4}, {4}, {4, 2}}) : Sizes());
}

Tensor Dice::TensorLike(const Tensor& like) { return Filled(like.type(), like.dims()); }

AttrValue Dice::Vary(const AttrValue& value) {
  switch (value.kind()) {
    case AttrValue::Kind::kInt:
      return Integer();
    case AttrValue::Kind::kFloat:
      return Pick<float>({0, 1, -1, 0.25F, 1e30F});
    case AttrValue::Kind::kBool:
      return !value.b();
    case AttrValue::Kind::kType:
      return Type();
    case AttrValue::Kind::kShape:
      return PartialShape();
    case AttrValue::Kind::kString:
      return Pick<std::string>({"", "NHWC", "NCHW", "NDHWC", "NCDHW", "SAME", "VALID", "EXPLICIT",
                                "ab,bc->ac", "while/"});
    case AttrValue::Kind::kTensor:
      return OneIn(3) ? TensorOf(value.tensor().type()) : TensorLike(value.tensor());
    default:
      break;
  }
  AttrList list = value.list();
  if (!list.shapes.empty()) list.shapes[Below(list.shapes.size())] = PartialShape();
  if (!list.types.empty()) list.types[Below(list.types.size())] = Type();
  if (!list.ints.empty() && OneIn(4)) list.ints.resize(Below(9), 1);
  if (!list.ints.empty()) list.ints[Below(list.ints.size())] = Integer();
  return value.kind() == AttrValue::Kind::kList ? AttrValue(std::move(list)) : value;
}

}  // namespace grapnel
