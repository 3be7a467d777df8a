#include "formats/meta_graph.h"

#include <optional>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

#include "formats/collections.h"
#include "formats/fields.h"
#include "formats/graph_def.h"
#include "formats/object_graph.h"
#include "graph_view/codec.h"
#include "proto/text_format.h"
#include "signatures/op_signature.h"

namespace grapnel {
namespace {

std::vector<Signature::Value> DecodeValues(absl::string_view signature_def, int field) {
  std::vector<Signature::Value> values;
  for (const absl::string_view entry : BytesFields(signature_def, field)) {
    const absl::string_view info = BytesField(entry, 2);
    values.push_back({std::string(BytesField(entry, 1)), TensorsOf(info),
                      static_cast<DataType>(VarintField(info, 2)),
                      DecodeShape(BytesField(info, 3)).value_or(Shape())});
  }
  return values;
}

Signature DecodeSignature(std::string wire) {
  return {DecodeValues(wire, 1), DecodeValues(wire, 2), std::string(BytesField(wire, 3)), wire};
}

// Registered ops keep the signature that the file gave them: an importer compares it with its own
// to drop attributes that it does not know.
std::string StrippedOpList(absl::string_view old_list, const Model& model) {
  std::map<absl::string_view, absl::string_view> old_ops;
  for (const absl::string_view op : BytesFields(old_list, 1)) old_ops[BytesField(op, 1)] = op;

  std::vector<Graph*> graphs = model.functions();
  graphs.push_back(&model.main());
  absl::flat_hash_set<const OpType*> seen;
  std::map<absl::string_view, absl::string_view> used;
  for (const Graph* graph : graphs) {
    for (const Node node : graph->nodes()) {
      const OpType& op = node.op_type();
      if (node.is_function_end() || !seen.insert(&op).second) continue;
      if (const auto old = old_ops.find(op.name); old != old_ops.end()) {
        used.insert(*old);
      } else if (op.registered_index >= 0) {
        used.emplace(op.name, RegisteredOpDef(op.registered_index));
      }
    }
  }
  WireWriter list;
  for (const auto& [name, op_def] : used) list.Bytes(1, op_def);
  return list.ToString();
}

// Has `rewrite` write each input or output of a signature that is this tensor.
void RewriteValues(MetaGraph& meta, const TensorName& tensor,
                   absl::FunctionRef<void(const WireField& entry, WireWriter& writer)> rewrite) {
  for (auto& [name, signature] : meta.signatures) {
    WireWriter writer;
    WireReader reader(signature.wire);
    for (WireField field; reader.Next(field);) {
      const absl::string_view info = field.number <= 2 ? BytesField(field.bytes, 2) : "";
      const TensorName named = TensorName::Parse(BytesField(info, 1));
      if (named.node == tensor.node && named.port == tensor.port) {
        rewrite(field, writer);
      } else {
        writer.Raw(field.whole);
      }
    }
    signature = DecodeSignature(writer.ToString());
  }
}

// Sorted as well as may be: a part that protobuf refuses is still the file's own.
std::string Sorted(absl::string_view type, absl::string_view wire) {
  absl::StatusOr<std::string> sorted = CanonicalWire(type, wire);
  return sorted.ok() ? *std::move(sorted) : std::string(wire);
}

}  // namespace

std::vector<std::string> TensorsOf(absl::string_view tensor_info) {
  std::vector<std::string> tensors;
  std::vector<absl::string_view> infos = {tensor_info};
  for (size_t i = 0; i < infos.size(); ++i) {
    const absl::string_view sparse = BytesField(infos[i], 4);
    for (const absl::string_view name : {BytesField(infos[i], 1), BytesField(sparse, 1),
                                         BytesField(sparse, 2), BytesField(sparse, 3)}) {
      if (!name.empty()) tensors.emplace_back(name);
    }
    for (const absl::string_view part : BytesFields(BytesField(infos[i], 5), 2)) {
      infos.push_back(part);
    }
  }
  return tensors;
}

std::vector<std::string> TagsOf(absl::string_view meta_graph) {
  std::vector<std::string> tags;
  for (const absl::string_view tag : BytesFields(BytesField(meta_graph, 1), 4)) {
    tags.emplace_back(tag);
  }
  return tags;
}

absl::StatusOr<MetaGraph> DecodeMetaGraph(absl::string_view message) {
  MetaGraph meta;
  WireReader reader(message);
  for (WireField field; reader.Next(field);) {
    if (field.IsBytes(1)) {
      meta.info = field.bytes;
    } else if (field.IsBytes(2)) {
      meta.graph_def = field.bytes;
    } else if (field.IsBytes(3)) {
      meta.saver = std::string(field.bytes);
    } else if (field.IsBytes(4) || field.IsBytes(5)) {
      const std::string name(BytesField(field.bytes, 1));
      const bool is_collection = field.number == 4;
      absl::StatusOr<std::string> value = CanonicalWire(
          is_collection ? "CollectionDef" : "SignatureDef", BytesField(field.bytes, 2));
      if (!value.ok()) {
        return absl::InvalidArgumentError(absl::StrCat(
            "its ", is_collection ? "collection" : "signature", " '", name, "' is damaged"));
      }
      if (is_collection) {
        meta.collections[name] = *std::move(value);
      } else {
        meta.signatures[name] = DecodeSignature(*std::move(value));
      }
    } else if (field.IsBytes(6)) {
      meta.assets.push_back(field.bytes);
    } else if (field.IsBytes(7)) {
      meta.object_graph = field.bytes;
    } else {
      absl::StrAppend(&meta.extra_fields, field.whole);
    }
  }
  if (!reader.ok()) return absl::InvalidArgumentError("its MetaGraph is damaged");
  meta.tags = TagsOf(message);
  return meta;
}

void AddCustomOps(const MetaGraph& meta, Model& model) {
  for (const absl::string_view op_def : BytesFields(BytesField(meta.info, 2), 1)) {
    if (FindRegisteredOp(BytesField(op_def, 1)) >= 0) continue;
    if (std::optional<OpSignature> signature = DecodeOpSignature(op_def)) {
      model.AddSignature(*std::move(signature));
    }
  }
}

void SetSignatureShape(MetaGraph& meta, const TensorName& tensor, const Shape& shape) {
  WireWriter shape_proto;
  EncodeShape(shape, shape_proto);
  RewriteValues(meta, tensor, [&](const WireField& entry, WireWriter& writer) {
    WritePair(entry.number, BytesField(entry.bytes, 1),
              WithBytesField(BytesField(entry.bytes, 2), 3, shape_proto.ToString()), writer);
  });
}

void RemoveSignatureInput(MetaGraph& meta, const TensorName& tensor) {
  RewriteValues(meta, tensor, [&](const WireField& entry, WireWriter& writer) {
    if (entry.number != 1) writer.Raw(entry.whole);
  });
}

void EncodeMetaGraph(const MetaGraph& meta, const Model& model, WireWriter& writer) {
  const Graph& graph = model.main();
  auto exists = [&](absl::string_view name, NameUse /*use*/) { return Exists(graph, name); };

  writer.Bytes(
      1, Sorted("MetaGraphDef.MetaInfoDef",
                WithBytesField(meta.info, 2, StrippedOpList(BytesField(meta.info, 2), model))));
  const WireWriter::Scope graph_def = writer.Begin(2);
  EncodeGraphDef(model, writer);
  writer.End(graph_def);
  if (!meta.saver.empty() && KeepsSaver(meta.saver, exists)) writer.Bytes(3, meta.saver);
  for (const auto& [name, collection] : meta.collections) {
    if (const std::optional<std::string> rest = FilterCollection(name, collection, exists)) {
      WritePair(4, name, *rest, writer);
    }
  }
  for (const auto& [name, signature] : meta.signatures) WritePair(5, name, signature.wire, writer);
  for (const absl::string_view asset : meta.assets) {
    // An object graph refers to the assets by their places in this list.
    if (!meta.object_graph.empty() || KeepsAsset(asset, exists)) writer.Bytes(6, asset);
  }
  if (!meta.object_graph.empty()) {
    writer.Bytes(7, Sorted("SavedObjectGraph", WithConstantsResolved(meta.object_graph, graph)));
  }
  writer.Raw(meta.extra_fields);
}

}  // namespace grapnel
