#pragma once

// Shapes, tensors and attributes to and from their messages in wire form. Encoding is canonical:
// lists are packed and maps are sorted. A decoder returns nothing if the bytes are not a message.

#include <optional>

#include "graph_view/attr.h"
#include "graph_view/shape.h"
#include "graph_view/tensor.h"
#include "proto/wire.h"

namespace grapnel {

// How deep functions may nest in an attribute's functions' attributes.
inline constexpr int kMaxAttrDepth = 32;

// Sets `*has_more` if the message holds more than a Shape does, such as names of axes.
std::optional<Shape> DecodeShape(absl::string_view message, bool* has_more = nullptr);
// `tensor_content` is not copied: the result shares the buffer of `message`.
std::optional<Tensor> DecodeTensor(const SharedBytes& message);
std::optional<AttrValue> DecodeAttrValue(const SharedBytes& message);
// One entry of a map<string, AttrValue>.
std::optional<Attr> DecodeAttrEntry(const SharedBytes& message);

// These write the message's fields. The value must outlive the writer.
void EncodeShape(const Shape& shape, WireWriter& writer);
void EncodeTensor(const Tensor& tensor, WireWriter& writer);
void EncodeAttrValue(const AttrValue& value, WireWriter& writer);
// Writes each attribute as an entry of the map in `field`.
void EncodeAttrMap(int field, const AttrMap& attrs, WireWriter& writer);

}  // namespace grapnel
