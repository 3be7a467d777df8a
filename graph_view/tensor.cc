#include "graph_view/tensor.h"

#include <utility>

#include <Eigen/Core>

#include "graph_view/hash.h"

namespace grapnel {
namespace {

// Calls `visit` with a zero of the C++ type that stores `type`, or a complex type's parts.
template <typename Visitor>
auto WithScalarType(DataType type, Visitor visit) {
  switch (type) {
    case DataType::kFloat:
    case DataType::kComplex64:
      return visit(float{});
    case DataType::kDouble:
    case DataType::kComplex128:
      return visit(double{});
    case DataType::kHalf:
      return visit(Eigen::half(0));
    case DataType::kBfloat16:
      return visit(Eigen::bfloat16(0));
    case DataType::kInt8:
    case DataType::kQint8:
      return visit(int8_t{});
    case DataType::kInt16:
    case DataType::kQint16:
      return visit(int16_t{});
    case DataType::kInt32:
    case DataType::kQint32:
      return visit(int32_t{});
    case DataType::kInt64:
      return visit(int64_t{});
    case DataType::kUint16:
    case DataType::kQuint16:
      return visit(uint16_t{});
    case DataType::kUint32:
      return visit(uint32_t{});
    case DataType::kUint64:
      return visit(uint64_t{});
    default:
      return visit(uint8_t{});
  }
}

template <typename Number>
Tensor FromNumbers(DataType type, Dims dims, absl::Span<const Number> numbers) {
  const size_t width = SizeOf(type);
  std::string bytes(numbers.size() * width, '\0');
  WithScalarType(type, [&]<typename T>(T) {
    for (size_t i = 0; i < numbers.size() && width > 0; ++i) {
      const T element = type == DataType::kBool ? T(numbers[i] != 0) : static_cast<T>(numbers[i]);
      std::memcpy(&bytes[i * width], &element, sizeof element);
    }
  });
  return Tensor::FromBytes(type, std::move(dims), SharedBytes::Own(std::move(bytes)));
}

template <typename Number>
Number ToNumber(DataType type, absl::string_view bits) {
  return WithScalarType(type, [&]<typename T>(T element) {
    std::memcpy(static_cast<void*>(&element), bits.data(), std::min(sizeof element, bits.size()));
    return static_cast<Number>(element);
  });
}

// Calls `copy(to, from)` with the flat indexes of each element of a transposition, in order of
// `to`.
template <typename Copy>
void ForEachTransposed(const Dims& dims, absl::Span<const int64_t> permutation, int64_t size,
                       Copy copy) {
  const int rank = static_cast<int>(dims.size());
  Dims strides(rank, 1);
  for (int axis = rank - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * dims[axis];
  const int64_t row = dims[permutation.back()];
  const int64_t step = strides[permutation.back()];
  Dims position(rank, 0);
  for (int64_t to = 0, from = 0; to < size; to += row) {
    for (int64_t i = 0; i < row; ++i) copy(to + i, from + i * step);
    for (int axis = rank - 2; axis >= 0; --axis) {
      const int64_t source = permutation[axis];
      from += strides[source];
      if (++position[axis] < dims[source]) break;
      from -= strides[source] * dims[source];
      position[axis] = 0;
    }
  }
}

}  // namespace

SharedBytes SharedBytes::Own(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

Tensor::Tensor() {
  static const auto invalid = std::make_shared<const Rep>();
  rep_ = invalid;
}

Tensor::Tensor(Rep rep) {
  const std::optional<int64_t> size = NumElements(rep.dims);
  rep.size = size.value_or(0);
  rep.has_values = rep.has_values && size.has_value();
  rep.stored_count = std::min(rep.stored_count, rep.size);
  rep.bytes.view = rep.bytes.view.substr(0, rep.stored_count * SizeOf(rep.type));
  rep_ = std::make_shared<const Rep>(std::move(rep));
}

Tensor Tensor::FromBytes(DataType type, Dims dims, SharedBytes stored) {
  const int width = SizeOf(type);
  if (width == 0 || IsRef(type)) return WithoutValues(type, std::move(dims));
  const auto count = static_cast<int64_t>(stored.view.size() / width);
  // TensorFlow writes a single element as a list, and OpenCV looks for an axis nowhere else.
  return Tensor(Rep{.type = type,
                    .dims = std::move(dims),
                    .has_values = true,
                    .stored_count = count,
                    .bytes = std::move(stored),
                    .spelling = {.as_list = count <= 1}});
}

Tensor Tensor::FromStrings(Dims dims, std::vector<std::string> stored) {
  const auto count = static_cast<int64_t>(stored.size());
  return Tensor(
      Rep{.type = DataType::kString,
          .dims = std::move(dims),
          .has_values = true,
          .stored_count = count,
          .strings = std::make_shared<const std::vector<std::string>>(std::move(stored))});
}

Tensor Tensor::FromInts(DataType type, Dims dims, absl::Span<const int64_t> stored) {
  return FromNumbers(type, std::move(dims), stored);
}

Tensor Tensor::FromDoubles(DataType type, Dims dims, absl::Span<const double> stored) {
  return FromNumbers(type, std::move(dims), stored);
}

Tensor Tensor::IntScalar(int64_t value, DataType type) { return FromInts(type, {}, {value}); }

Tensor Tensor::IntVector(absl::Span<const int64_t> values, DataType type) {
  return FromInts(type, {static_cast<int64_t>(values.size())}, values);
}

Tensor Tensor::WithoutValues(DataType type, Dims dims) {
  return Tensor(Rep{.type = type, .dims = std::move(dims)});
}

Tensor Tensor::WithSpelling(Spelling spelling) const {
  Rep rep = *rep_;
  rep.spelling = std::move(spelling);
  return Tensor(std::move(rep));
}

int64_t Tensor::byte_size() const {
  if (!has_values()) return static_cast<int64_t>(spelling().verbatim.view.size());
  auto bytes = static_cast<int64_t>(stored_bytes().size());
  for (int64_t i = 0; i < stored_count() && rep_->strings; ++i) bytes += StringAt(i).size() + 2;
  return bytes;
}

absl::string_view Tensor::BitsAt(int64_t index) const {
  static constexpr char kZeros[16] = {};
  const size_t width = SizeOf(type());
  if (stored_count() == 0) return {kZeros, width};
  index = std::min(index, stored_count() - 1);
  if (rep_->strings) return (*rep_->strings)[index];
  return {stored_bytes().data() + index * width, width};
}

bool Tensor::is_uniform() const {
  for (int64_t i = 1; i < stored_count(); ++i) {
    if (BitsAt(i) != BitsAt(0)) return false;
  }
  return true;
}

int64_t Tensor::IntAt(int64_t index) const { return ToNumber<int64_t>(type(), BitsAt(index)); }
double Tensor::DoubleAt(int64_t index) const { return ToNumber<double>(type(), BitsAt(index)); }
absl::string_view Tensor::StringAt(int64_t index) const { return BitsAt(index); }

std::optional<Dims> Tensor::ToInts(int64_t limit) const {
  if (!has_values() || !IsInteger(type()) || size() > limit) return std::nullopt;
  Dims ints(size());
  for (int64_t i = 0; i < size(); ++i) ints[i] = IntAt(i);
  return ints;
}

Tensor Tensor::Dense() const {
  if (!has_values()) return *this;
  const bool complete = stored_count() == size();
  if (rep_->strings) {
    if (complete) return *this;
    std::vector<std::string> strings = *rep_->strings;
    strings.resize(size(), std::string(StringAt(size())));
    return FromStrings(dims(), std::move(strings));
  }
  const size_t width = SizeOf(type());
  if (complete && reinterpret_cast<uintptr_t>(stored_bytes().data()) % width == 0) return *this;
  TensorBuffer buffer(type(), dims());
  std::copy(stored_bytes().begin(), stored_bytes().end(), buffer.bytes());
  const absl::string_view last = BitsAt(size());
  for (int64_t i = stored_count(); i < size(); ++i) {
    std::memcpy(buffer.bytes() + i * width, last.data(), width);
  }
  return std::move(buffer).Finish();
}

Tensor Tensor::Reshaped(Dims dims) const {
  Rep rep = *rep_;
  rep.dims = std::move(dims);
  rep.spelling = {.as_list = stored_count() <= 1};
  return Tensor(std::move(rep));
}

Tensor Tensor::Transposed(absl::Span<const int64_t> permutation) const {
  Dims new_dims;
  Dims long_axes;
  for (const int64_t axis : permutation) {
    new_dims.push_back(dims()[axis]);
    if (dims()[axis] != 1) long_axes.push_back(axis);
  }
  if (stored_count() <= 1 || std::is_sorted(long_axes.begin(), long_axes.end())) {
    return Reshaped(std::move(new_dims));
  }
  if (rep_->strings) {
    std::vector<std::string> strings(size());
    ForEachTransposed(dims(), permutation, size(),
                      [&](int64_t to, int64_t from) { strings[to] = std::string(StringAt(from)); });
    return FromStrings(std::move(new_dims), std::move(strings));
  }
  const Tensor source = stored_count() == size() ? *this : Dense();
  TensorBuffer buffer(type(), std::move(new_dims));
  const char* in = source.stored_bytes().data();
  char* out = buffer.bytes();
  auto transpose = [&](auto width) {
    ForEachTransposed(dims(), permutation, size(), [&](int64_t to, int64_t from) {
      std::memcpy(out + to * width, in + from * width, width);
    });
  };
  if (SizeOf(type()) == 4) {
    transpose(std::integral_constant<size_t, 4>());
  } else {
    transpose(static_cast<size_t>(SizeOf(type())));
  }
  return std::move(buffer).Finish();
}

bool Tensor::operator==(const Tensor& other) const {
  if (rep_ == other.rep_) return true;
  if (type() != other.type() || dims() != other.dims() || has_values() != other.has_values()) {
    return false;
  }
  if (!has_values()) return spelling().verbatim.view == other.spelling().verbatim.view;
  if (!rep_->strings && stored_count() == other.stored_count()) {
    return stored_bytes() == other.stored_bytes();
  }
  for (int64_t i = 0; i < std::max(stored_count(), other.stored_count()); ++i) {
    if (BitsAt(i) != other.BitsAt(i)) return false;
  }
  return true;
}

uint64_t Tensor::Hash() const {
  constexpr int64_t kMaxHashedElements = 1 << 14;
  constexpr int64_t kSamples = 256;
  auto hash = static_cast<uint64_t>(type());
  for (const int64_t dim : dims()) hash = MixHash(hash, dim);
  if (!has_values()) return MixHash(hash, spelling().verbatim.view);
  if (!rep_->strings && size() <= kMaxHashedElements) {
    // Without the repeats of the last element, which may or may not be stored.
    int64_t count = stored_count();
    while (count > 0 && BitsAt(count - 1) == BitsAt(size())) --count;
    hash = MixHash(hash, stored_bytes().substr(0, count * SizeOf(type())));
    return size() == 0 ? hash : MixHash(hash, BitsAt(size()));
  }
  const int64_t count = std::min(size(), kSamples);
  for (int64_t i = 0; i < count; ++i) hash = MixHash(hash, BitsAt(i * (size() / count)));
  return hash;
}

TensorBuffer::TensorBuffer(DataType type, Dims dims)
    : type_(type),
      dims_(std::move(dims)),
      byte_size_(NumElements(dims_).value_or(0) * SizeOf(type)),
      memory_(new char[byte_size_]) {}

Tensor TensorBuffer::Finish() && {
  const absl::string_view view(memory_.get(), byte_size_);
  return Tensor::FromBytes(type_, std::move(dims_), {view, std::move(memory_)});
}

}  // namespace grapnel
