#pragma once

#include <cstdint>
#include <memory>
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

namespace grapnel {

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
  // Whether they may also reach one of its outputs other than the first.
  bool PinsLaterOutputs(Node node) const;
  // Whether the function must stay and keep its signature, whatever the nodes that call it do: an
  // entry function, an `api_implements` twin, a gradient.
  bool HasFixedSignature(const Graph& function) const;

  // Inferred when first asked for in a pass. Rewrites keep values, so it stays true during the
  // pass.
  Shapes& shapes();
  // For a pass that has changed what a tensor holds, or who calls a function.
  void ForgetShapes() { shapes_.reset(); }

  // Built when first asked for in a pass. What it says of effects stays true during the pass.
  const CallGraph& calls();

  // Whether `--max-rewrites` allows another rewrite.
  bool MayRewrite() const;
  // Counts one rewrite, at the node or function of this name.
  void CountRewrite(absl::string_view where);
  // Both at once, for a rewrite that cannot fail any more.
  bool TakeRewrite(absl::string_view where);
  // A line for the report, under the current pass. A repeated one is dropped.
  void Note(std::string text);

  // Called by the pipeline.
  void BeginPass(PassResult& pass);
  void MarkSettled() { is_settled_ = true; }

 private:
  Model& model_;
  const Interface& interface_;
  const OptimizeOptions& options_;
  OptimizeResult& result_;
  absl::flat_hash_set<std::string> pinned_;
  absl::flat_hash_set<std::string> pinned_later_;
  absl::flat_hash_set<std::string> fixed_functions_;
  absl::flat_hash_set<std::string> notes_;
  std::unique_ptr<Shapes> shapes_;
  std::unique_ptr<CallGraph> calls_;
  PassResult* pass_ = nullptr;
  bool is_settled_ = false;
};

}  // namespace grapnel
