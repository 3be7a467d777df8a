#include "optimizers/arithmetic/arithmetic.h"

#include "ops/op_info.h"
#include "optimizers/arithmetic/rules.h"

namespace grapnel {

absl::Status SimplifyArithmetic(PassContext& context) {
  return RewriteNodes(context, [](Rewriter& rewriter, Node node) {
    if (node.num_inputs() == 0 || InfoOf(node).shape == nullptr || !IsPure(node)) return false;
    return SimplifyElementwise(rewriter, node) || SimplifyReshaping(rewriter, node) ||
           SimplifySlicing(rewriter, node) || SimplifyJoining(rewriter, node) ||
           (rewriter.options().fast_math && SimplifyInexactly(rewriter, node));
  });
}

}  // namespace grapnel
