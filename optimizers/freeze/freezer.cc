#include "optimizers/freeze/freezer.h"

#include <memory>
#include <optional>
#include <set>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "analysis/reach.h"
#include "analysis/roots.h"
#include "analysis/verifier.h"
#include "analysis/wording.h"
#include "formats/meta_graph.h"
#include "formats/saved_model.h"
#include "graph_view/sort.h"
#include "ops/handles.h"
#include "ops/op_info.h"
#include "optimizers/colocation.h"
#include "optimizers/pass_context.h"
#include "optimizers/pass_runner.h"
#include "optimizers/prune.h"
#include "optimizers/result.h"

namespace grapnel {
namespace {

// Of the nodes that nothing reads, those that follow from an input and from no initializer, update
// or saver.
std::vector<TensorName> GuessFrozenFetches(const Graph& graph) {
  const NodeSet after_input = Downstream(graph, [](Node node) { return Is(node, Trait::kInput); });
  const NodeSet after_effect = Downstream(graph, TouchesSavedState);
  std::vector<TensorName> fetches = GuessFetches(graph);
  std::erase_if(fetches, [&](const TensorName& fetch) {
    const Node node = graph.Find(fetch.node);
    return !after_input.contains(node) || after_effect.contains(node);
  });
  return fetches;
}

// `--set training=false` leaves a variable's updates in a branch that is never taken.
absl::Status RemoveUntakenBranches(Model& model, const Interface& interface,
                                   const OptimizeOptions& options, absl::Span<const Pass> passes) {
  std::vector<Pass> early(passes.begin(), passes.end());
  std::erase_if(early, [](const Pass& pass) {
    return pass.stage != Pass::Stage::kRepeated || pass.name == "layout";
  });
  OptimizeResult result;
  PassContext context(model, interface, options, result);
  RunPasses(context, early);
  for (const PassResult& pass : result.passes) {
    if (pass.status != PassResult::Status::kRolledBack) continue;
    return absl::InternalError(absl::StrCat("before freezing, the pass '", pass.name, "' failed: ",
                                            pass.failure, ". Try --disable ", pass.name));
  }
  return absl::OkStatus();
}

}  // namespace

Freezer::Freezer(ModelFile& file, FileForm output, SavedValues values)
    : file_(&file), output_(output), values_(std::move(values)) {}

absl::StatusOr<Freezer> Freezer::Create(ModelFile& file, FileForm output,
                                        const std::string& checkpoint) {
  absl::StatusOr<SavedValues> values = SavedValues::Open(file, checkpoint);
  if (!values.ok()) return values.status();
  if (Interface& interface = file.interface; interface.fetches.empty()) {
    interface.fetches = GuessFrozenFetches(file.model->main());
    interface.fetches_are_guessed = true;
    if (interface.fetches.empty()) {
      return absl::InvalidArgumentError(
          "--freeze found no signature and no node that looks like an output. Name the outputs "
          "with --fetch.");
    }
  }
  return Freezer(file, output, *std::move(values));
}

absl::Status Freezer::CheckCanHoldState(absl::string_view what, absl::string_view why) const {
  if (output_ == FileForm::kMetaGraph || output_ == FileForm::kSavedModel) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot freeze ", what, ": ", why, ", and a GraphDef cannot hold its value. Write ",
      file_->saved_model ? "a SavedModel's folder" : "a .meta file",
      ", or fetch outputs that do not need it."));
}

absl::Status Freezer::KeepTables(Interface& interface) {
  for (const auto& [name, resource] : values_.restores().others) {
    const Output handle = resource.handle.In(file_->model->main());
    if (!handle) continue;
    if (!resource.is_table) {
      return absl::InvalidArgumentError(absl::StrCat(
          "cannot freeze ", Mention(handle.node),
          ": its state is in the checkpoint, and it is neither a variable nor a table"));
    }
    const std::string what = absl::StrCat("the table ", Quoted(handle.node.name()));
    absl::Status status = CheckCanHoldState(what, "its content is in the checkpoint");
    if (!status.ok()) return status;
    states_.push_back({handle, resource.tensors});
    interface.kept_nodes.push_back(resource.handle.node);
  }
  return absl::OkStatus();
}

absl::Status Freezer::KeepVariables(const HandleGroup& group) {
  Graph& main = file_->model->main();
  std::set<std::string> seen;
  for (const Node node : group.variables) {
    if (!seen.insert(VariableOf(node)->storage).second) continue;
    // One that the checkpoint lacks is the graph's own to initialize, and needs no saver.
    const std::optional<SavedTensor> saved = values_.Locate(node);
    if (saved) {
      absl::Status status =
          CheckCanHoldState(absl::StrCat("the variable ", Quoted(node.name())), group.obstacle);
      if (status.ok()) status = values_.Read(node).status();
      if (!status.ok()) return status;
      const Node handle = node.graph().is_function() ? main.AddCopy(node.name(), node) : node;
      states_.push_back({handle.output(), {*saved}});
    }
    file_->notes.push_back(absl::StrCat(Quoted(node.name()), " stays a variable",
                                        saved ? "" : ", with no value from the checkpoint", ": ",
                                        group.obstacle));
  }
  return absl::OkStatus();
}

absl::Status Freezer::FreezeVariables(const PassContext& context) {
  std::vector<FrozenGroup> frozen;
  size_t count = 0;
  for (HandleGroup& group : FindHandleGroups(context)) {
    const DataType type = VariableOf(group.variables.front())->type;
    if (absl::c_any_of(group.variables,
                       [&](Node node) { return VariableOf(node)->type != type; })) {
      group.obstacle = "it shares a function's argument with a variable of another type";
    }
    if (!group.obstacle.empty()) {
      if (absl::Status status = KeepVariables(group); !status.ok()) return status;
      continue;
    }
    std::vector<Tensor> values;
    for (const Node variable : group.variables) {
      absl::StatusOr<Tensor> value = values_.Read(variable);
      if (!value.ok()) return value.status();
      values.push_back(*std::move(value));
    }
    count += values.size();
    frozen.push_back({std::move(group), std::move(values)});
  }
  TurnHandlesIntoValues(*file_->model, frozen);
  file_->notes.push_back(absl::StrCat("froze ", Counted(count, "variable")));
  return absl::OkStatus();
}

absl::Status Freezer::ReplaceSaver(Interface& interface) {
  if (!file_->meta && states_.empty()) return absl::OkStatus();
  if (!file_->meta) file_->meta = std::make_shared<MetaGraph>();
  file_->meta->saver.clear();
  if (!states_.empty()) {
    NewSaver saver = AddSaver(file_->model->main(), states_);
    file_->meta->saver = std::move(saver.saver_def);
    interface.kept_nodes.insert(interface.kept_nodes.end(), saver.nodes.begin(), saver.nodes.end());
  }
  if (output_ != FileForm::kSavedModel) return absl::OkStatus();

  SavedModel& saved = *file_->saved_model;
  SavedModel::Variables variables = {values_.checkpoint()};
  for (const SavedState& state : states_) {
    for (const SavedTensor& tensor : state.tensors) variables.keys.insert(tensor.key);
  }
  const bool has_other_values =
      variables.checkpoint && variables.checkpoint->prefix() != saved.checkpoint_prefix();
  if (saved.meta_graphs.size() > 1 && !states_.empty() && has_other_values) {
    return absl::InvalidArgumentError(
        "the variables that stay cannot take the values of --checkpoint, since the other "
        "MetaGraphs share their file");
  }
  // Other MetaGraphs need all of the checkpoint.
  if (saved.meta_graphs.size() == 1 && (variables.checkpoint || states_.empty())) {
    saved.variables = std::move(variables);
  }
  return absl::OkStatus();
}

absl::Status Freezer::Freeze(Interface& interface, const OptimizeOptions& options,
                             absl::Span<const Pass> passes) {
  Model& model = *file_->model;
  OptimizeResult unused;
  PassContext context(model, interface, options, unused);
  absl::Status status = Prune(context);
  for (Graph* graph : model.graphs()) DropDanglingColocation(*graph);
  if (status.ok()) status = KeepTables(interface);
  if (status.ok() && !options.bindings.empty()) {
    status = RemoveUntakenBranches(model, interface, options, passes);
  }
  if (status.ok()) status = FreezeVariables(context);
  if (status.ok()) status = ReplaceSaver(interface);
  if (!status.ok()) return status;

  for (const Graph* graph : model.graphs()) {
    const std::vector<Diagnostic> errors = FindStructuralErrors(*graph);
    if (errors.empty()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the graph cannot be frozen: ", errors.front().message));
  }
  return absl::OkStatus();
}

}  // namespace grapnel
