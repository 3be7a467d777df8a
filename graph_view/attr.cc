#include "graph_view/attr.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <variant>

#include <absl/algorithm/container.h>

#include "graph_view/hash.h"

namespace grapnel {
namespace {

bool SameBits(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }

bool Equal(const AttrList& a, const AttrList& b) {
  return a.strings == b.strings && a.ints == b.ints && a.bools == b.bools && a.types == b.types &&
         a.shapes == b.shapes && a.tensors == b.tensors && a.functions == b.functions &&
         absl::c_equal(a.floats, b.floats, SameBits);
}

}  // namespace

struct AttrValue::Payload {
  std::variant<std::string, Shape, Tensor, FunctionRef, AttrList> value;
  std::string verbatim;
};

template <typename T>
const T& AttrValue::Get() const {
  static const T nothing;
  const T* value = payload_ ? std::get_if<T>(&payload_->value) : nullptr;
  return value != nullptr ? *value : nothing;
}

AttrValue::AttrValue(float value) : kind_(Kind::kFloat), number_(std::bit_cast<uint32_t>(value)) {}
AttrValue::AttrValue(absl::string_view value)
    : kind_(Kind::kString), payload_(std::make_shared<Payload>(Payload{std::string(value)})) {}
AttrValue::AttrValue(Shape value)
    : kind_(Kind::kShape), payload_(std::make_shared<Payload>(Payload{std::move(value)})) {}
AttrValue::AttrValue(Tensor value)
    : kind_(Kind::kTensor), payload_(std::make_shared<Payload>(Payload{std::move(value)})) {}
AttrValue::AttrValue(FunctionRef value)
    : kind_(Kind::kFunction), payload_(std::make_shared<Payload>(Payload{std::move(value)})) {}
AttrValue::AttrValue(AttrList value)
    : kind_(Kind::kList), payload_(std::make_shared<Payload>(Payload{std::move(value)})) {}

AttrValue AttrValue::Ints(absl::Span<const int64_t> values) {
  return AttrList{.ints = {values.begin(), values.end()}};
}
AttrValue AttrValue::Types(std::vector<DataType> values) {
  return AttrList{.types = std::move(values)};
}
AttrValue AttrValue::Shapes(std::vector<Shape> values) {
  return AttrList{.shapes = std::move(values)};
}
AttrValue AttrValue::Strings(std::vector<std::string> values) {
  return AttrList{.strings = std::move(values)};
}
AttrValue AttrValue::Placeholder(absl::string_view name) {
  AttrValue value(name);
  value.kind_ = Kind::kPlaceholder;
  return value;
}

float AttrValue::f() const {
  return kind_ == Kind::kFloat ? std::bit_cast<float>(static_cast<uint32_t>(number_)) : 0;
}
absl::string_view AttrValue::s() const { return Get<std::string>(); }
const Shape& AttrValue::shape() const { return Get<Shape>(); }
const Tensor& AttrValue::tensor() const { return Get<Tensor>(); }
const FunctionRef& AttrValue::function() const { return Get<FunctionRef>(); }
const AttrList& AttrValue::list() const { return Get<AttrList>(); }

absl::string_view AttrValue::verbatim() const {
  return payload_ ? payload_->verbatim : absl::string_view();
}

AttrValue AttrValue::WithVerbatim(std::string message) const {
  auto payload = payload_ ? std::make_shared<Payload>(*payload_) : std::make_shared<Payload>();
  payload->verbatim = std::move(message);
  AttrValue value = *this;
  value.payload_ = std::move(payload);
  return value;
}

bool AttrValue::operator==(const AttrValue& other) const {
  if (kind_ != other.kind_ || number_ != other.number_) return false;
  if (payload_ == other.payload_) return true;
  if (verbatim() != other.verbatim()) return false;
  switch (kind_) {
    case Kind::kShape:
      return shape() == other.shape();
    case Kind::kTensor:
      return tensor() == other.tensor();
    case Kind::kFunction:
      return function() == other.function();
    case Kind::kList:
      return Equal(list(), other.list());
    default:
      return s() == other.s();
  }
}

uint64_t AttrValue::Hash() const {
  uint64_t hash = MixHash(static_cast<uint64_t>(kind_), number_);
  if (kind_ == Kind::kTensor) return MixHash(hash, tensor().Hash());
  if (kind_ == Kind::kFunction) return MixHash(hash, function().name);
  if (kind_ == Kind::kString) return MixHash(hash, s());
  for (const int64_t dim : shape().dims()) hash = MixHash(hash, dim);
  for (const int64_t element : list().ints) hash = MixHash(hash, element);
  for (const std::string& element : list().strings) hash = MixHash(hash, element);
  for (const float element : list().floats) hash = MixHash(hash, std::bit_cast<uint32_t>(element));
  return MixHash(hash, list().size());
}

AttrMap::AttrMap(std::vector<Attr> attrs) {
  if (attrs.empty()) return;
  auto out_of_order = [](const Attr& a, const Attr& b) { return a.name >= b.name; };
  if (absl::c_adjacent_find(attrs, out_of_order) != attrs.end()) {
    absl::c_reverse(attrs);
    absl::c_stable_sort(attrs, [](const Attr& a, const Attr& b) { return a.name < b.name; });
    attrs.erase(std::unique(attrs.begin(), attrs.end(),
                            [](const Attr& a, const Attr& b) { return a.name == b.name; }),
                attrs.end());
  }
  attrs_ = std::make_shared<const std::vector<Attr>>(std::move(attrs));
}

const AttrValue& AttrMap::Get(absl::string_view name) const {
  static const AttrValue nothing;
  const AttrValue* value = Find(name);
  return value != nullptr ? *value : nothing;
}

AttrMap AttrMap::With(absl::string_view name, AttrValue value) const {
  const Attr* place =
      std::partition_point(begin(), end(), [&](const Attr& attr) { return attr.name < name; });
  std::vector<Attr> attrs;
  attrs.reserve(size() + 1);
  attrs.assign(begin(), place);
  attrs.push_back({std::string(name), std::move(value)});
  attrs.insert(attrs.end(), place != end() && place->name == name ? place + 1 : place, end());
  return AttrMap(std::move(attrs));
}

AttrMap AttrMap::Without(absl::string_view name) const {
  if (Find(name) == nullptr) return *this;
  std::vector<Attr> attrs(begin(), end());
  std::erase_if(attrs, [&](const Attr& attr) { return attr.name == name; });
  return AttrMap(std::move(attrs));
}

int64_t AttrMap::byte_size() const {
  size_t bytes = 0;
  const auto add_function = [&](const FunctionRef& f) {
    bytes += f.name.size() + f.attrs.byte_size();
  };
  for (const auto& [name, value] : *this) {
    const AttrList& list = value.list();
    bytes += name.size() + value.verbatim().size() + value.s().size() + value.tensor().byte_size() +
             value.shape().dims().size() + list.size();
    for (const std::string& string : list.strings) bytes += string.size();
    for (const Shape& shape : list.shapes) bytes += shape.dims().size();
    for (const Tensor& tensor : list.tensors) bytes += tensor.byte_size();
    absl::c_for_each(list.functions, add_function);
    if (value.kind() == AttrValue::Kind::kFunction) add_function(value.function());
  }
  return static_cast<int64_t>(bytes);
}

bool AttrMap::operator==(const AttrMap& other) const {
  return attrs_ == other.attrs_ || std::equal(begin(), end(), other.begin(), other.end());
}

size_t AttrList::size() const {
  return strings.size() + ints.size() + floats.size() + bools.size() + types.size() +
         shapes.size() + tensors.size() + functions.size();
}

}  // namespace grapnel
