#pragma once

// What a MetaGraphDef holds around its graph. Field numbers are those of proto/meta_graph.proto.

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "graph_view/interface.h"
#include "graph_view/model.h"
#include "graph_view/shape.h"
#include "proto/wire.h"
#include "signatures/data_type.h"

namespace grapnel {

// Not a function for callers: it names the op that a loader runs once, after the restore.
inline constexpr absl::string_view kInitOpSignature = "__saved_model_init_op";

struct Signature {
  struct Value {
    std::string key;
    std::vector<std::string> tensors;  // Several for a sparse or composite value.
    DataType type = DataType::kInvalid;
    Shape shape;
  };

  std::vector<Value> inputs;  // Both by key.
  std::vector<Value> outputs;
  std::string method;
  std::string wire;  // The SignatureDef, which is what gets written.
};

// The views point into the file's buffer, which the model keeps alive.
struct MetaGraph {
  std::vector<std::string> tags;
  absl::string_view info;  // MetaInfoDef
  absl::string_view graph_def;
  std::string saver;                               // SaverDef; empty if there is none.
  std::map<std::string, std::string> collections;  // CollectionDef
  std::map<std::string, Signature> signatures;
  std::vector<absl::string_view> assets;  // AssetFileDef
  absl::string_view object_graph;         // SavedObjectGraph; empty from TensorFlow 1.
  std::string extra_fields;
};

// Of a MetaGraphDef in wire form.
std::vector<std::string> TagsOf(absl::string_view meta_graph);

// Leaves the graph itself undecoded.
absl::StatusOr<MetaGraph> DecodeMetaGraph(absl::string_view message);

// Gives the model the signatures of the custom ops in the stripped op list.
void AddCustomOps(const MetaGraph& meta, Model& model);

// The tensors that a TensorInfo names.
std::vector<std::string> TensorsOf(absl::string_view tensor_info);

// Changes the shape that the signatures state for a tensor.
void SetSignatureShape(MetaGraph& meta, const TensorName& tensor, const Shape& shape);
void RemoveSignatureInput(MetaGraph& meta, const TensorName& tensor);

// With `model` for its graph. The saver, the assets and the collections lose whatever names a
// tensor that the model lacks, and the stripped op list follows the ops in use.
void EncodeMetaGraph(const MetaGraph& meta, const Model& model, WireWriter& writer);

}  // namespace grapnel
