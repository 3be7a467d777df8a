#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "formats/checkpoint.h"
#include "formats/model_file.h"
#include "ops/handles.h"
#include "optimizers/freeze/restores.h"

namespace grapnel {

// Finds a model's variables in a checkpoint. Must be made while the model still has its saver.
class SavedValues {
 public:
  // Without a path, the checkpoint is the SavedModel's own.
  static absl::StatusOr<SavedValues> Open(const ModelFile& file, const std::string& path);

  // Null for a SavedModel without variables.
  const std::shared_ptr<const Checkpoint>& checkpoint() const { return checkpoint_; }
  const Restores& restores() const { return restores_; }

  // Empty if nothing says that the variable is in the checkpoint.
  std::optional<SavedTensor> Locate(Node variable) const;
  // An error names the variable if it is not there, or has another type or shape.
  absl::StatusOr<Tensor> Read(Node variable) const;

 private:
  std::shared_ptr<const Checkpoint> checkpoint_;
  std::string why_no_checkpoint_;
  Restores restores_;
  bool has_saver_ = false;
  // Keys by the name of a variable or of its node.
  std::map<std::string, std::string> object_keys_;
  std::map<std::string, SavedTensor> partitions_;
};

}  // namespace grapnel
