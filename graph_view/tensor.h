#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>
#include <absl/types/span.h>

#include "graph_view/shape.h"
#include "signatures/data_type.h"

namespace grapnel {

// Immutable bytes, and whatever keeps them alive.
struct SharedBytes {
  absl::string_view view;
  std::shared_ptr<const void> owner;

  static SharedBytes Own(std::string bytes);
  // `part` must lie within `view`.
  SharedBytes Slice(absl::string_view part) const { return {part, owner}; }
};

// An immutable constant, cheap to copy.
//
// As in a TensorProto, a tensor may store fewer elements than it has: the last one repeats, and
// with none stored all are zero. So size() says nothing about memory; check it before calling
// Dense().
class Tensor {
 public:
  // How a file spells the tensor. Constants that no pass touches are written as they were read.
  struct Spelling {
    bool as_list = false;  // In `float_val` and its like rather than in `tensor_content`.
    SharedBytes verbatim;  // The whole TensorProto, if it holds more than a Tensor does.
    std::string fault;     // Why TensorFlow would refuse it.
  };

  Tensor();  // Of invalid type, without values.

  // `stored` holds the first elements, in row-major order and the machine's representation.
  static Tensor FromBytes(DataType type, Dims dims, SharedBytes stored);
  static Tensor FromStrings(Dims dims, std::vector<std::string> stored);
  // Both convert to `type`, which is bool or a real numeric type. FromDoubles rounds to nearest.
  static Tensor FromInts(DataType type, Dims dims, absl::Span<const int64_t> stored);
  static Tensor FromDoubles(DataType type, Dims dims, absl::Span<const double> stored);
  static Tensor IntScalar(int64_t value, DataType type = DataType::kInt32);
  static Tensor IntVector(absl::Span<const int64_t> values, DataType type = DataType::kInt32);
  // A tensor whose elements Grapnel cannot read.
  static Tensor WithoutValues(DataType type, Dims dims);
  Tensor WithSpelling(Spelling spelling) const;

  DataType type() const { return rep_->type; }
  const Dims& dims() const { return rep_->dims; }
  Shape shape() const { return Shape(rep_->dims); }
  int rank() const { return static_cast<int>(rep_->dims.size()); }
  int64_t size() const { return rep_->size; }
  const Spelling& spelling() const { return rep_->spelling; }

  // False for a resource, a variant, a type that Grapnel does not know, and a malformed tensor.
  // Everything below needs values.
  bool has_values() const { return rep_->has_values; }
  int64_t stored_count() const { return rep_->stored_count; }
  absl::string_view stored_bytes() const { return rep_->bytes.view; }  // Not aligned.
  // About what the elements take in a file.
  int64_t byte_size() const;
  // Whether all elements have the same bits.
  bool is_uniform() const;

  // T must have the size of the tensor's type.
  template <typename T>
  T at(int64_t index) const {
    T element{};
    if (stored_count() > 0) {
      std::memcpy(static_cast<void*>(&element),
                  stored_bytes().data() + std::min(index, stored_count() - 1) * sizeof(T),
                  sizeof(T));
    }
    return element;
  }
  int64_t IntAt(int64_t index) const;    // Of an integer, quantized or bool tensor.
  double DoubleAt(int64_t index) const;  // Of those or a floating one; a complex one's real part.
  absl::string_view StringAt(int64_t index) const;
  // The elements of an integer tensor. Empty for any other, and past `limit` elements.
  std::optional<Dims> ToInts(int64_t limit = 1024) const;

  // The same tensor with every element stored and aligned. Copies only if it must.
  Tensor Dense() const;
  // Only for a result of Dense() or of a TensorBuffer.
  template <typename T>
  absl::Span<const T> data() const {
    return {reinterpret_cast<const T*>(stored_bytes().data()), static_cast<size_t>(size())};
  }

  // `dims` must have as many elements. Shares the buffer.
  Tensor Reshaped(Dims dims) const;
  // Axis i of the result is axis `permutation[i]`. A tensor stored as one value stays so.
  Tensor Transposed(absl::Span<const int64_t> permutation) const;

  // Same type, shape and bits, however they are stored.
  bool operator==(const Tensor& other) const;
  // Equal for equal tensors, and the same on every run. Reads only a sample of a large tensor.
  uint64_t Hash() const;

 private:
  struct Rep {
    DataType type = DataType::kInvalid;
    Dims dims;
    int64_t size = 0;
    bool has_values = false;
    int64_t stored_count = 0;
    SharedBytes bytes;
    std::shared_ptr<const std::vector<std::string>> strings;
    Spelling spelling;
  };

  explicit Tensor(Rep rep);
  absl::string_view BitsAt(int64_t index) const;

  std::shared_ptr<const Rep> rep_;
};

inline std::optional<Dims> IntsOf(const Tensor* value) {
  return value != nullptr ? value->ToInts() : std::nullopt;
}

// Aligned, uninitialized room for the elements of a new tensor of a fixed-size type.
class TensorBuffer {
 public:
  TensorBuffer(DataType type, Dims dims);

  char* bytes() { return memory_.get(); }
  template <typename T>
  absl::Span<T> data() {
    return {reinterpret_cast<T*>(memory_.get()), byte_size_ / sizeof(T)};
  }
  Tensor Finish() &&;

 private:
  DataType type_;
  Dims dims_;
  size_t byte_size_;
  std::shared_ptr<char[]> memory_;
};

}  // namespace grapnel
