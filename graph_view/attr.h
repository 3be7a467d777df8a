#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>
#include <absl/types/span.h>

#include "graph_view/shape.h"
#include "graph_view/tensor.h"
#include "signatures/data_type.h"

namespace grapnel {

struct AttrList;
struct FunctionRef;

// An attribute's value: immutable, and cheap to copy. An accessor for a kind that the value is not
// returns zero or something empty, so a malformed graph needs no checks at each use.
class AttrValue {
 public:
  enum class Kind : uint8_t {
    kNone,
    kString,
    kInt,
    kFloat,
    kBool,
    kType,
    kShape,
    kTensor,
    kFunction,
    kPlaceholder,  // In a generic function: the name of one of the function's own attributes.
    kList,
  };

  AttrValue() = default;
  // NOLINTBEGIN(google-explicit-constructor): attributes are written as {{"T", type}, {"N", 2}}.
  AttrValue(int value) : AttrValue(int64_t{value}) {}
  AttrValue(int64_t value) : kind_(Kind::kInt), number_(value) {}
  AttrValue(float value);
  AttrValue(bool value) : kind_(Kind::kBool), number_(value ? 1 : 0) {}
  AttrValue(DataType value) : kind_(Kind::kType), number_(static_cast<int64_t>(value)) {}
  AttrValue(const char* value) : AttrValue(absl::string_view(value)) {}
  AttrValue(const std::string& value) : AttrValue(absl::string_view(value)) {}
  AttrValue(absl::string_view value);
  AttrValue(Shape value);
  AttrValue(Tensor value);
  AttrValue(FunctionRef value);
  AttrValue(AttrList value);
  // NOLINTEND(google-explicit-constructor)
  static AttrValue Ints(absl::Span<const int64_t> values);
  static AttrValue Types(std::vector<DataType> values);
  static AttrValue Shapes(std::vector<Shape> values);
  static AttrValue Strings(std::vector<std::string> values);
  static AttrValue Placeholder(absl::string_view name);

  Kind kind() const { return kind_; }
  bool has_value() const { return kind_ != Kind::kNone; }

  int64_t i() const { return kind_ == Kind::kInt ? number_ : 0; }
  float f() const;
  bool b() const { return kind_ == Kind::kBool && number_ != 0; }
  DataType type() const { return static_cast<DataType>(kind_ == Kind::kType ? number_ : 0); }
  absl::string_view s() const;  // Also a placeholder's name.
  const Shape& shape() const;
  const Tensor& tensor() const;
  const FunctionRef& function() const;
  const AttrList& list() const;

  // The message as it was read, if it holds fields that Grapnel does not know. It is written back.
  absl::string_view verbatim() const;
  AttrValue WithVerbatim(std::string message) const;

  // Floats compare by their bits, and tensors however they are stored.
  bool operator==(const AttrValue& other) const;
  uint64_t Hash() const;  // The same on every run.

 private:
  struct Payload;

  template <typename T>
  const T& Get() const;

  Kind kind_ = Kind::kNone;
  int64_t number_ = 0;
  std::shared_ptr<const Payload> payload_;
};

struct Attr {
  std::string name;
  AttrValue value;

  bool operator==(const Attr&) const = default;
};

// Attributes sorted by name: immutable, and shared among the nodes that have the same ones.
class AttrMap {
 public:
  AttrMap() = default;
  AttrMap(std::initializer_list<Attr> attrs) : AttrMap(std::vector<Attr>(attrs)) {}
  explicit AttrMap(std::vector<Attr> attrs);  // Of two with one name, the last counts.

  const AttrValue* Find(absl::string_view name) const {
    for (const Attr& attr : *this) {
      if (attr.name == name) return &attr.value;
    }
    return nullptr;
  }
  const AttrValue& Get(absl::string_view name) const;  // Of no kind if it is absent.
  AttrMap With(absl::string_view name, AttrValue value) const;
  AttrMap Without(absl::string_view name) const;

  size_t size() const { return attrs_ ? attrs_->size() : 0; }
  bool empty() const { return size() == 0; }
  // About what the attributes take in a file.
  int64_t byte_size() const;
  // Maps with the same begin() are the same map, which makes it a key for caches.
  const Attr* begin() const { return attrs_ ? attrs_->data() : nullptr; }
  const Attr* end() const { return begin() + size(); }

  bool operator==(const AttrMap& other) const;

 private:
  std::shared_ptr<const std::vector<Attr>> attrs_;
};

struct FunctionRef {
  std::string name;
  AttrMap attrs;

  bool operator==(const FunctionRef&) const = default;
};

// A well-formed list uses at most one member.
struct AttrList {
  std::vector<std::string> strings;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<bool> bools;
  std::vector<DataType> types;
  std::vector<Shape> shapes;
  std::vector<Tensor> tensors;
  std::vector<FunctionRef> functions;

  size_t size() const;
};

}  // namespace grapnel
