#include "formats/collections.h"

#include <initializer_list>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>

#include "formats/fields.h"
#include "formats/meta_graph.h"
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
      all &= name.empty() || keep(name, Mention::kUsed);
    }
  }
  return all;
}

bool KeepsTensors(absl::string_view tensor_info, Mention mention, NameFilter keep) {
  bool all = true;
  for (const std::string& tensor : TensorsOf(tensor_info)) all &= keep(tensor, mention);
  return all;
}

bool KeepsAny(absl::string_view any, NameFilter keep) {
  const absl::string_view type = BytesField(any, 1);
  const absl::string_view value = BytesField(any, 2);
  if (absl::EndsWith(type, "/tensorflow.AssetFileDef")) return KeepsAsset(value, keep);
  if (absl::EndsWith(type, "/tensorflow.TensorInfo")) {
    return KeepsTensors(value, Mention::kUsed, keep);
  }
  return true;
}

std::string FilterValues(absl::string_view values_def, NameFilter keep) {
  WireWriter rest;
  WireReader reader(values_def);
  for (WireField field; reader.Next(field);) {
    if (field.IsBytes(1) && !keep(field.bytes, Mention::kListed)) continue;
    if (field.IsBytes(2) && !(keep(BytesField(field.bytes, 1), Mention::kListed) &&
                              keep(BytesField(field.bytes, 2), Mention::kListed))) {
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
      if (!is_name || keep(field.bytes, Mention::kListed)) rest.Raw(field.whole);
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
  const bool has_filename = keep(BytesField(saver_def, 1), Mention::kFed);
  return KeepsFields(saver_def, {2, 3}, keep) && has_filename;
}

bool KeepsAsset(absl::string_view asset_file_def, NameFilter keep) {
  return KeepsTensors(BytesField(asset_file_def, 1), Mention::kFed, keep);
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
                   : keep(entry, name == kAssetPaths ? Mention::kFed : Mention::kUsed)) {
      rest.Bytes(1, entry);
    }
  }
  if (rest.size() == 0) return std::nullopt;
  return WithBytesField(collection_def, list.number, rest.ToString());
}

bool IsForInitialization(absl::string_view collection) {
  return absl::c_linear_search(kInitCollections, collection);
}

}  // namespace grapnel
