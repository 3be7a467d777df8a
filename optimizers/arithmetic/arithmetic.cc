#include "optimizers/arithmetic/arithmetic.h"

#include "ops/op_info.h"
#include "optimizers/arithmetic/rules.h"

namespace grapnel {

absl::Status SimplifyArithmetic(PassContext& context) {
  for (Graph* graph : context.graphs()) {
    Rewriter rewriter(context, *graph);
    ZeroSigns signs(rewriter);
    RewriteNodes(rewriter, [&](Rewriter&, Node node) {
      if (node.num_inputs() == 0 || InfoOf(node).shape == nullptr || !IsPure(node) ||
          context.MayBeOverwritten(node)) {
        return false;
      }
      return SimplifyElementwise(rewriter, signs, node) || SimplifyReshaping(rewriter, node) ||
             SimplifySlicing(rewriter, node) || SimplifyJoining(rewriter, node) ||
             (rewriter.options().fast_math && SimplifyInexactly(rewriter, node));
    });
  }
  return absl::OkStatus();
}

}  // namespace grapnel
