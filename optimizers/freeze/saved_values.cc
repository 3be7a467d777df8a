#include "optimizers/freeze/saved_values.h"

#include <utility>
#include <vector>

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

#include "analysis/wording.h"
#include "formats/collections.h"
#include "formats/meta_graph.h"
#include "formats/saved_model.h"

namespace grapnel {
namespace {

absl::StatusOr<Checkpoint> OpenCheckpoint(const ModelFile& file, const std::string& path) {
  if (!path.empty()) {
    const absl::StatusOr<std::string> prefix = FindCheckpoint(path);
    return prefix.ok() ? Checkpoint::Open(*prefix) : prefix.status();
  }
  if (!file.saved_model || file.saved_model->folder.empty()) {
    return absl::InvalidArgumentError("name the checkpoint that holds its value with --checkpoint");
  }
  return Checkpoint::Open(file.saved_model->checkpoint_prefix(), file.saved_model->folder);
}

}  // namespace

absl::StatusOr<SavedValues> SavedValues::Open(const ModelFile& file, const std::string& path) {
  SavedValues values;
  const Node restore_op = file.meta ? RestoreOp(*file.meta, file.model->main()) : Node();
  values.has_saver_ = static_cast<bool>(restore_op);
  values.restores_ = TraceRestores(*file.model, restore_op);

  // A model may have no variables to freeze, so its lack of a checkpoint is no error yet.
  absl::StatusOr<Checkpoint> checkpoint = OpenCheckpoint(file, path);
  if (!checkpoint.ok() && !path.empty()) return checkpoint.status();
  if (!checkpoint.ok()) {
    values.why_no_checkpoint_ = std::string(checkpoint.status().message());
    return values;
  }
  values.checkpoint_ = std::make_shared<const Checkpoint>(*std::move(checkpoint));
  if (!values.has_saver_) {
    auto keys = values.checkpoint_->KeysByVariableName();
    if (!keys.ok()) return keys.status();
    values.object_keys_ = *std::move(keys);
  }
  for (const Partition& part : file.meta ? PartitionsOf(*file.meta) : std::vector<Partition>()) {
    values.partitions_[part.node] = {part.whole_name, part.slice.ToSpec()};
  }
  return values;
}

std::optional<SavedTensor> SavedValues::Locate(Node node) const {
  const Variable variable = *VariableOf(node);
  const std::string node_name(node.name());
  std::vector<SavedTensor> candidates;
  const auto restored = restores_.variables.find(variable.storage);
  if (restored != restores_.variables.end()) {
    if (has_saver_) return restored->second.front();
    candidates = restored->second;
  }
  // Without a saver, a restore op may be a warm start from another model, so the names come first.
  candidates.insert(candidates.begin(), {{node_name}, {variable.name}});
  if (const auto part = partitions_.find(node_name); part != partitions_.end()) {
    candidates.push_back(part->second);
  }
  for (const std::string& name : {node_name, variable.name}) {
    const auto key = object_keys_.find(name);
    if (key != object_keys_.end()) candidates.push_back({key->second});
  }
  for (SavedTensor& candidate : candidates) {
    candidate.type = variable.type;
    if (checkpoint_ && checkpoint_->Find(candidate.key) != nullptr) return candidate;
  }
  if (restored != restores_.variables.end()) return restored->second.front();
  return std::nullopt;
}

absl::StatusOr<Tensor> SavedValues::Read(Node node) const {
  const Variable variable = *VariableOf(node);
  auto error = [&](absl::string_view cause) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot freeze the variable ", Quoted(node.name()), ": ", cause));
  };
  if (!checkpoint_) return error(why_no_checkpoint_);
  const std::string checkpoint = absl::StrCat("the checkpoint ", Quoted(checkpoint_->prefix()));
  constexpr absl::string_view kOtherModel = ". Is it the checkpoint of another model?";

  const SavedTensor saved = Locate(node).value_or(SavedTensor{variable.name});
  const Checkpoint::Entry* entry = checkpoint_->Find(saved.key);
  if (entry == nullptr) {
    return error(absl::StrCat(checkpoint, " has no ", Quoted(saved.key), kOtherModel));
  }
  const std::optional<TensorSlice> slice =
      saved.slice.empty() ? TensorSlice::All(entry->dims) : TensorSlice::Parse(saved.slice);
  if (!slice) return error(absl::StrCat("its slice ", Quoted(saved.slice), " is malformed"));
  if (entry->type != variable.type || slice->whole != entry->dims ||
      !Meet(Shape(slice->sizes), variable.shape)) {
    const Shape wanted = saved.slice.empty() ? variable.shape : Shape(slice->whole);
    return error(absl::StrCat("it is ", NameOf(variable.type), wanted.ToString(), ", but in ",
                              checkpoint, " ", Quoted(saved.key), " is ", NameOf(entry->type),
                              Shape(entry->dims).ToString(), kOtherModel));
  }
  absl::StatusOr<Tensor> value = checkpoint_->Read(saved.key, slice);
  return value.ok() ? value : error(value.status().message());
}

}  // namespace grapnel
