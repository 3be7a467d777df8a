#include "formats/collections.h"

#include <initializer_list>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>

#include "formats/fields.h"
#include "graph_view/interface.h"
#include "proto/text_format.h"
#include "proto/wire.h"

namespace grapnel {
namespace {

// The collections whose entries TensorFlow reads as VariableDefs.
constexpr absl::string_view kVariableCollections[] = {"concatenated_variables",
                                                      "global_step",
                                                      "local_variables",
                                                      "metric_variables",
                                                      "model_variables",
                                                      "moving_average_variables",
                                                      "trainable_resource_variables",
                                                      "trainable_variables",
                                                      "variables"};
constexpr absl::string_view kAssetPaths = "asset_filepaths";
constexpr absl::string_view kInitCollections[] = {kAssetPaths, "legacy_init_op",
                                                  "saved_model_assets", "saved_model_main_op",
                                                  "table_initializer"};

// Asks about every name, also after one is gone.
bool KeepsFields(absl::string_view message, std::initializer_list<int> fields, NameFilter keep) {
  bool all = true;
  for (const int field : fields) {
    for (const absl::string_view name : BytesFields(message, field)) {
      all &= name.empty() || keep(name, NameUse::kUsed);
    }
  }
  return all;
}

bool KeepsTensors(absl::string_view tensor_info, NameUse use, NameFilter keep) {
  bool all = true;
  for (const std::string& tensor : TensorsOf(tensor_info)) all &= keep(tensor, use);
  return all;
}

bool KeepsAny(absl::string_view any, NameFilter keep) {
  const absl::string_view type = BytesField(any, 1);
  const absl::string_view value = BytesField(any, 2);
  if (absl::EndsWith(type, "/tensorflow.AssetFileDef")) return KeepsAsset(value, keep);
  if (absl::EndsWith(type, "/tensorflow.TensorInfo")) {
    return KeepsTensors(value, NameUse::kUsed, keep);
  }
  return true;
}

std::string FilterValues(absl::string_view values_def, NameFilter keep) {
  WireWriter rest;
  WireReader reader(values_def);
  for (WireField field; reader.Next(field);) {
    if (field.IsBytes(1) && !keep(field.bytes, NameUse::kListed)) continue;
    if (field.IsBytes(2) && !(keep(BytesField(field.bytes, 1), NameUse::kListed) &&
                              keep(BytesField(field.bytes, 2), NameUse::kListed))) {
      continue;
    }
    rest.Raw(field.whole);
  }
  return rest.ToString();
}

// A CondContextDef or a WhileContextDef. Without its pivots an importer cannot rebuild it.
std::optional<std::string> FilterContext(absl::string_view context, bool is_while, NameFilter keep,
                                         int depth = 0) {
  if (depth > kMaxMessageDepth) return std::nullopt;
  if (!(is_while ? KeepsFields(context, {5, 6, 7}, keep) : KeepsFields(context, {2, 3}, keep))) {
    return std::nullopt;
  }
  WireWriter rest;
  WireReader reader(context);
  for (WireField field; reader.Next(field);) {
    if (field.IsBytes(is_while ? 9 : 5)) {
      rest.Bytes(field.number, FilterValues(field.bytes, keep));
    } else if (field.IsBytes(is_while ? 12 : 6)) {
      WireField inner;
      if (!WireReader(field.bytes).Next(inner)) continue;
      const auto nested = FilterContext(inner.bytes, inner.number == 2, keep, depth + 1);
      if (nested) rest.Bytes(field.number, WithBytesField("", inner.number, *nested));
    } else {
      const bool is_name = is_while && (field.IsBytes(8) || field.IsBytes(10) || field.IsBytes(11));
      if (!is_name || keep(field.bytes, NameUse::kListed)) rest.Raw(field.whole);
    }
  }
  return rest.ToString();
}

std::optional<std::string> FilterBytes(absl::string_view collection, absl::string_view entry,
                                       NameFilter keep) {
  if (collection == "cond_context" || collection == "while_context") {
    return FilterContext(entry, collection == "while_context", keep);
  }
  bool keeps = true;
  if (absl::c_linear_search(kVariableCollections, collection)) {
    keeps = KeepsFields(entry, {1, 2, 3, 6}, keep);
  }
  if (collection == "queue_runners") keeps = KeepsFields(entry, {1, 2, 3, 4}, keep);
  if (collection == "savers") keeps = KeepsSaver(entry, keep);
  return keeps ? std::optional<std::string>(entry) : std::nullopt;
}

}  // namespace

bool Exists(const Graph& graph, absl::string_view name) {
  const TensorName tensor = TensorName::Parse(name);
  const Node node = graph.Find(tensor.node);
  return node && (!tensor.has_port || node.num_outputs() < 0 || tensor.port < node.num_outputs());
}

bool KeepsSaver(absl::string_view saver_def, NameFilter keep) {
  const bool has_filename = keep(BytesField(saver_def, 1), NameUse::kFed);
  return KeepsFields(saver_def, {2, 3}, keep) && has_filename;
}

bool KeepsAsset(absl::string_view asset_file_def, NameFilter keep) {
  return KeepsTensors(BytesField(asset_file_def, 1), NameUse::kFed, keep);
}

std::optional<std::string> FilterCollection(absl::string_view name,
                                            absl::string_view collection_def, NameFilter keep) {
  enum { kNodeList = 1, kBytesList = 2, kAnyList = 5 };
  WireField list;
  if (!WireReader(collection_def).Next(list) || list.bytes.empty() ||
      !(list.IsBytes(kNodeList) || list.IsBytes(kBytesList) || list.IsBytes(kAnyList))) {
    return std::string(collection_def);
  }
  WireWriter rest;
  for (const absl::string_view entry : BytesFields(list.bytes, 1)) {
    if (list.number == kBytesList) {
      if (const auto filtered = FilterBytes(name, entry, keep)) rest.Bytes(1, *filtered);
    } else if (list.number == kAnyList
                   ? KeepsAny(entry, keep)
                   : keep(entry, name == kAssetPaths ? NameUse::kFed : NameUse::kUsed)) {
      rest.Bytes(1, entry);
    }
  }
  if (rest.size() == 0) return std::nullopt;
  return WithBytesField(collection_def, list.number, rest.ToString());
}

Node RestoreOp(const MetaGraph& meta, const Graph& graph) {
  if (meta.saver.empty()) return {};
  return graph.Find(TensorName::Parse(BytesField(meta.saver, 3)).node);
}

std::vector<Partition> PartitionsOf(const MetaGraph& meta) {
  std::vector<Partition> partitions;
  const auto variables = meta.collections.find("variables");
  if (variables == meta.collections.end()) return partitions;
  for (const absl::string_view variable : BytesFields(BytesField(variables->second, 2), 1)) {
    const absl::string_view info = BytesField(variable, 4);
    auto dims = [&](int field) {
      const std::vector<int64_t> values = VarintFields(info, field);
      return Dims(values.begin(), values.end());
    };
    const TensorSlice slice = {dims(2), dims(3), dims(4)};
    if (info.empty() || !slice.IsValid()) continue;
    partitions.push_back(
        {TensorName::Parse(BytesField(variable, 1)).node, std::string(BytesField(info, 1)), slice});
  }
  return partitions;
}

bool IsForInitialization(absl::string_view collection) {
  return absl::c_linear_search(kInitCollections, collection);
}

}  // namespace grapnel
