#include "analysis/diff/listing.h"

#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "analysis/diff/spelling.h"
#include "formats/checkpoint.h"
#include "formats/meta_graph.h"
#include "formats/saved_model.h"
#include "graph_view/sort.h"
#include "proto/text_format.h"

namespace grapnel {
namespace {

std::shared_ptr<const ListedAttrs> ListAttrs(const AttrMap& attrs, const AttrMap& defaults = {}) {
  ListedAttrs listed;
  for (const Attr& attr : attrs) {
    const AttrValue* usual = defaults.Find(attr.name);
    if (usual != nullptr && *usual == attr.value) continue;
    listed.push_back({attr.name, SpellValue(attr.value)});
    if (attr.value.kind() == AttrValue::Kind::kTensor) listed.back().tensor = attr.value.tensor();
  }
  return std::make_shared<const ListedAttrs>(std::move(listed));
}

ListedNode Entry(std::string name, std::string op, const AttrMap& attrs) {
  return {.name = std::move(name), .op = std::move(op), .attrs = ListAttrs(attrs)};
}

void SortByName(ListedNodes& nodes) {
  absl::c_stable_sort(nodes, [](auto& a, auto& b) { return a.name < b.name; });
}

ListedInput ListInput(Output source) {
  ListedInput input{std::string(source.node.name())};
  if (source.port >= kFirstSpelledPort) {
    input.port = std::string(source.node.graph().SpelledPort(source.port));
  } else if (source.port != 0) {
    input.port = absl::StrCat(source.port);
  }
  return input;
}

ListedNode WithoutAttrs(Node node) {
  ListedNode listed{std::string(node.name()), std::string(node.op()), std::string(node.device())};
  for (const Output source : node.inputs()) listed.inputs.push_back(ListInput(source));
  for (const Node control : node.controls()) listed.controls.emplace_back(control.name());
  absl::c_sort(listed.controls);
  return listed;
}

ListedNodes ListBody(const Graph& graph) {
  absl::flat_hash_map<std::pair<const OpType*, const Attr*>, std::shared_ptr<const ListedAttrs>>
      listed_attrs;
  ListedNodes nodes;
  nodes.reserve(graph.num_nodes());
  for (const Node node : SortedByName(graph.nodes())) {
    if (node.is_function_end()) continue;
    auto& attrs = listed_attrs[{&node.op_type(), node.attrs().begin()}];
    if (!attrs) attrs = ListAttrs(node.attrs(), node.op_type().defaults);
    nodes.push_back(WithoutAttrs(node));
    nodes.back().attrs = attrs;
  }
  return nodes;
}

// A node's name cannot hold a colon, so the names made up here are free.
ListedNodes ListFunction(const Graph& function, absl::string_view gradient) {
  const FunctionHeader& header = function.header();
  AttrMap attrs = header.attrs;
  if (header.is_stateful) attrs = attrs.With("is_stateful", true);
  if (!gradient.empty()) attrs = attrs.With("gradient", FunctionRef{std::string(gradient)});
  if (function.is_opaque()) {
    const auto wire = CanonicalWire("FunctionDef", header.verbatim);
    attrs = attrs.With("definition", SpellHash(wire.ok() ? *wire : header.verbatim));
  }
  ListedNodes nodes = function.is_opaque() ? ListedNodes() : ListBody(function);
  if (!attrs.empty()) nodes.push_back(Entry(":attributes", "_Function", attrs));
  auto add_ends = [&](const std::vector<Node>& ends, absl::string_view prefix, const char* op) {
    for (size_t i = 0; i < ends.size(); ++i) {
      ListedNode end = WithoutAttrs(ends[i]);
      end.name = absl::StrCat(prefix, end.name);
      end.op = op;
      const bool is_ordered = ends[i].role() != Role::kControlResult;
      end.attrs = ListAttrs(is_ordered ? ends[i].attrs().With("index", static_cast<int64_t>(i))
                                       : ends[i].attrs());
      nodes.push_back(std::move(end));
    }
  };
  add_ends(header.args, "", "_Arg");
  add_ends(header.results, "result:", "_Retval");
  add_ends(header.control_results, "effect:", "_ControlRetval");
  SortByName(nodes);
  return nodes;
}

ListedNodes ListSignatures(const MetaGraph& meta) {
  ListedNodes nodes;
  for (const auto& [name, signature] : meta.signatures) {
    for (const bool is_input : {true, false}) {
      for (const Signature::Value& value : is_input ? signature.inputs : signature.outputs) {
        ListedNode entry =
            Entry(absl::StrCat(name, is_input ? "/inputs/" : "/outputs/", value.key),
                  is_input ? "Input" : "Output", {{"dtype", value.type}, {"shape", value.shape}});
        for (const std::string& text : value.tensors) {
          const TensorName tensor = TensorName::Parse(text);
          entry.inputs.push_back({tensor.node, tensor.port == 0 ? "" : absl::StrCat(tensor.port)});
        }
        nodes.push_back(std::move(entry));
      }
    }
  }
  SortByName(nodes);
  return nodes;
}

absl::StatusOr<ListedNodes> ListVariables(const SavedModel& saved) {
  std::shared_ptr<const Checkpoint> checkpoint;
  std::error_code error;
  if (saved.variables) {
    checkpoint = saved.variables->checkpoint;
  } else if (std::filesystem::exists(saved.checkpoint_prefix() + ".index", error)) {
    absl::StatusOr<Checkpoint> opened = Checkpoint::Open(saved.checkpoint_prefix(), saved.folder);
    if (!opened.ok()) return opened.status();
    checkpoint = std::make_shared<Checkpoint>(*std::move(opened));
  }
  ListedNodes nodes;
  if (!checkpoint) return nodes;
  for (const std::string& key : saved.variables ? saved.variables->keys : checkpoint->Keys()) {
    const Checkpoint::Entry* entry = checkpoint->Find(key);
    // The first is the Python objects' bookkeeping, and the second has no elements to read.
    if (key == "_CHECKPOINTABLE_OBJECT_GRAPH" || entry == nullptr ||
        entry->type == DataType::kVariant) {
      continue;
    }
    const absl::StatusOr<Tensor> value = checkpoint->Read(key);
    if (!value.ok()) return value.status();
    nodes.push_back(Entry(key, "Variable", {{"value", *value}}));
  }
  return nodes;
}

}  // namespace

Listing ListModel(const Model& model) {
  absl::flat_hash_map<absl::string_view, absl::string_view> gradients;
  for (const auto& entry : model.header().gradients) gradients[entry.function] = entry.gradient;
  Listing listing{ListBody(model.main())};
  for (const Graph* function : model.functions()) {
    listing.functions[function->name()] = ListFunction(*function, gradients[function->name()]);
  }
  return listing;
}

absl::StatusOr<Listing> ListFile(const ModelFile& file, FileForm form) {
  Listing listing = ListModel(*file.model);
  if (file.meta && form >= FileForm::kMetaGraph) listing.signatures = ListSignatures(*file.meta);
  if (form == FileForm::kSavedModel && file.saved_model && !file.saved_model->folder.empty()) {
    absl::StatusOr<ListedNodes> variables = ListVariables(*file.saved_model);
    if (!variables.ok()) return variables.status();
    listing.variables = *std::move(variables);
  }
  return listing;
}

}  // namespace grapnel
