#include "formats/object_graph.h"

#include "formats/fields.h"
#include "proto/wire.h"

namespace grapnel {
namespace {

// The kinds of a SavedObject.
enum { kFunction = 6, kBareFunction = 8, kConstant = 9, kCapturedTensor = 12 };

}  // namespace

ObjectGraphUses UsesOf(absl::string_view object_graph) {
  ObjectGraphUses uses;
  for (const absl::string_view entry : BytesFields(object_graph, 2)) {
    uses.functions.emplace(BytesField(entry, 1));
  }
  for (const absl::string_view object : BytesFields(object_graph, 1)) {
    WireReader reader(object);
    for (WireField kind; reader.Next(kind);) {
      if (kind.IsBytes(kFunction) || kind.IsBytes(kBareFunction)) {
        for (const absl::string_view name : BytesFields(kind.bytes, 1)) {
          uses.functions.emplace(name);
        }
      }
      if (kind.IsBytes(kConstant)) uses.constants.emplace(BytesField(kind.bytes, 1));
      if (kind.IsBytes(kCapturedTensor)) {
        uses.functions.emplace(BytesField(kind.bytes, 2));
        uses.sealed_functions.emplace(BytesField(kind.bytes, 2));
      }
    }
  }
  return uses;
}

std::string WithConstantsResolved(absl::string_view object_graph, const Graph& graph) {
  WireWriter resolved;
  WireReader reader(object_graph);
  for (WireField object; reader.Next(object);) {
    const absl::string_view constant = object.IsBytes(1) ? BytesField(object.bytes, kConstant) : "";
    const Node named = constant.empty() ? Node() : graph.Find(BytesField(constant, 1));
    Node node = named;
    for (int steps = graph.num_nodes();
         node && node.op() == "Identity" && node.num_inputs() == 1 && steps > 0; --steps) {
      node = node.input(0).node;
    }
    if (node == named) {
      resolved.Raw(object.whole);
    } else {
      resolved.Bytes(
          1, WithBytesField(object.bytes, kConstant, WithBytesField(constant, 1, node.name())));
    }
  }
  return resolved.ToString();
}

}  // namespace grapnel
