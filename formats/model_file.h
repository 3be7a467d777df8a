#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "graph_view/interface.h"
#include "graph_view/model.h"

namespace grapnel {

struct ReadOptions {};

// A model, and what its file holds around it.
struct ModelFile {
  std::string path;
  int64_t byte_size = 0;
  std::unique_ptr<Model> model;
  // What the file itself says of how the model is used. Empty for a GraphDef.
  Interface interface;
};

// Tells the form from the content. An error's message names the file and the cause.
absl::StatusOr<ModelFile> ReadModel(const std::string& path, const ReadOptions& options = {});

// Whether `path` names a form that this model can be written in. It lets a command fail before it
// does the work.
absl::Status CheckOutputPath(const ModelFile& file, const std::string& path);

// Writes the form that the name asks for, whole or not at all. Returns the number of bytes.
absl::StatusOr<int64_t> WriteModel(const ModelFile& file, const std::string& path);

}  // namespace grapnel
