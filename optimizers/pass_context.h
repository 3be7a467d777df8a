#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include "analysis/call_graph.h"
#include "analysis/shapes.h"
#include "graph_view/interface.h"
#include "graph_view/model.h"
#include "optimizers/options.h"
#include "optimizers/pins.h"

namespace grapnel {

class Frames;
class Preconditions;
struct OptimizeResult;
struct PassResult;

// What all passes of one run share.
//
// Passes need no care for feeds: while they run, every fed tensor is the output of a Placeholder.
class PassContext {
 public:
  PassContext(Model& model, const Interface& interface, const OptimizeOptions& options,
              OptimizeResult& result);

  Model& model() const { return model_; }
  const Interface& interface() const { return interface_; }
  const OptimizeOptions& options() const { return options_; }
  OptimizeResult& result() const { return result_; }

  // The layout to give the ops now. `auto` keeps theirs until all passes have settled once, so that
  // it weighs only ops that will stay.
  LayoutChoice layout() const {
    return options_.layout == LayoutChoice::kAuto && !is_settled_ ? LayoutChoice::kKeep
                                                                  : options_.layout;
  }

  // Whether the model's users reach the node by name. It must stay, under that name, and each of
  // its outputs must keep its value.
  bool IsPinned(Node node) const;
  const Pins& pins() const { return pins_; }
  // The main graph and the functions that passes may edit.
  std::vector<Graph*> graphs() const;
  // Whether no pass may edit the function. TensorFlow differentiates it when the graph runs, and a
  // body with the same results may have another gradient, or ops that have none.
  bool IsSealed(const Graph& function) const {
    return function.is_opaque() || sealed_.contains(&function);
  }
  // Whether the function must stay and keep its signature, whatever the nodes that call it do: an
  // entry function, an `api_implements` twin, a gradient.
  bool HasFixedSignature(const Graph& function) const;

  // Inferred when first asked for in a pass. Rewrites keep values, so it stays true during the
  // pass.
  Shapes& shapes();
  // For a pass that has changed what a tensor holds, or who calls a function.
  void ForgetShapes() { shapes_.reset(); }

  // As they were when first asked for in a pass. What it says of effects stays true during the
  // pass.
  const CallGraph& calls();
  // As they are now.
  std::shared_ptr<const CallGraph> CurrentCalls();

  // What the last rewriters found out about the main graph, for the next if nothing has changed.
  struct MainGraphAnalyses {
    std::shared_ptr<const Frames> frames;
    std::shared_ptr<Preconditions> preconditions;
  };
  MainGraphAnalyses& CurrentAnalyses();

  // Whether an op further on may write into a buffer that this node makes or passes on. It must
  // then go on making a buffer of its own on each run.
  bool MayBeOverwritten(Node node);

  // Whether `--max-rewrites` allows another rewrite.
  bool MayRewrite() const;
  // Counts one rewrite, at the node or function of this name.
  void CountRewrite(absl::string_view where);
  // Both at once, for a rewrite that cannot fail any more.
  bool TakeRewrite(absl::string_view where);
  // For the report alone: `--max-rewrites` does not hold pruning back.
  void CountPruned(int64_t count);
  // A line for the report, under the current pass. A repeated one is dropped.
  void Note(std::string text);

  // Called by the pipeline.
  void BeginPass(PassResult& pass);
  void MarkSettled() { is_settled_ = true; }

 private:
  void ForgetIfChanged();

  Model& model_;
  const Interface& interface_;
  const OptimizeOptions& options_;
  OptimizeResult& result_;
  Pins pins_;
  absl::flat_hash_set<std::string> fixed_functions_;
  absl::flat_hash_set<std::string> notes_;
  absl::flat_hash_set<const Graph*> sealed_;
  // Found when first asked for in a pass. Once it is empty it stays so.
  std::optional<absl::flat_hash_set<Node>> overwritten_;
  std::unique_ptr<Shapes> shapes_;
  std::shared_ptr<const CallGraph> calls_;
  // These hold for one version of the model.
  uint64_t current_version_ = 0;
  std::shared_ptr<const CallGraph> current_calls_;
  MainGraphAnalyses current_analyses_;
  PassResult* pass_ = nullptr;

  bool is_settled_ = false;
};

}  // namespace grapnel
