#include "optimizers/on_request/strip_debug.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/string_view.h>

#include "ops/op_info.h"
#include "optimizers/rewriter.h"

namespace grapnel {

absl::Status StripDebugOps(PassContext& context) {
  absl::flat_hash_set<absl::string_view> asked_for;
  if (!context.interface().fetches_are_guessed) {
    for (const TensorName& fetch : context.interface().fetches) asked_for.insert(fetch.node);
  }
  return RewriteNodes(context, [&](Rewriter& rewriter, Node node) {
    if (!Is(node, Trait::kDebug) && !Is(node, Trait::kSummary)) return false;
    if (node.num_outputs() == 0) return rewriter.Replace(node, {"NoOp"});
    if (Is(node, Trait::kDebug)) return rewriter.Replace(node, {"Identity", {node.input(0)}});
    // A summary that the user fetches, or that goes into a fetch, is a result like any other.
    if (node.num_readers() > 0 || (rewriter.IsPinned(node) && asked_for.contains(node.name()))) {
      return false;
    }
    // The empty string is a Summary message without values.
    return rewriter.ReplaceWithConstant(node.output(), Tensor::FromStrings({}, {""}));
  });
}

}  // namespace grapnel
