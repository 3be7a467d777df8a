#pragma once

// A SavedModel: a folder with a message of MetaGraphs, their variables and their assets.

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/types/span.h>

#include "formats/meta_graph.h"
#include "graph_view/model.h"
#include "proto/wire.h"

namespace grapnel {

class Checkpoint;

struct SavedModel {
  // After freezing: the tensors that are still variables. They replace the folder's checkpoint.
  struct Variables {
    std::shared_ptr<const Checkpoint> checkpoint;
    std::set<std::string> keys;
  };

  std::string folder;         // Empty if the message came alone.
  absl::string_view message;  // In the buffer that the model keeps alive.
  std::vector<absl::string_view> meta_graphs;
  size_t chosen = 0;
  std::optional<Variables> variables;

  std::string checkpoint_prefix() const;
};

// The file with the message in a SavedModel's folder. The error says what else the folder holds.
absl::StatusOr<std::string> FindSavedModelFile(const std::string& folder);

// Whether a loader would take a file of this name for a folder's message.
bool IsSavedModelFileName(const std::string& path);

// Whether `path` is the model at `model`, in any form, or what a loader reads in its folder.
bool IsPartOfModel(const std::string& path, const std::string& model);

// Chooses the MetaGraph that has exactly these tags, or else the only one that has them all.
absl::StatusOr<SavedModel> DecodeSavedModel(absl::string_view message,
                                            const std::optional<std::vector<std::string>>& tags);

// With `meta` and `model` in place of the chosen MetaGraph.
void EncodeSavedModel(const SavedModel& saved, const MetaGraph& meta, const Model& model,
                      WireWriter& writer);

// Whether the folder may be written without destroying anything but an older SavedModel.
absl::Status CheckSavedModelPath(const SavedModel& saved, const std::string& path);

// Writes a folder like the input's, with this message and without the fingerprint.
absl::Status WriteSavedModel(const SavedModel& saved, absl::Span<const absl::string_view> message,
                             const std::string& path);

}  // namespace grapnel
