#include "optimizers/passes.h"

#include "optimizers/arithmetic/arithmetic.h"
#include "optimizers/case_dummies.h"
#include "optimizers/constants/fold_constants.h"
#include "optimizers/fuse.h"
#include "optimizers/prune.h"
#include "optimizers/scales/fold_scales.h"

namespace grapnel {

absl::Span<const Pass> AllPasses() {
  // clang-format off
  static constexpr Pass kPasses[] = {
      {"prune", "Removes the nodes and functions that the fetches do not need.", Prune},
      {"case-dummies", "Removes the dummy scalar that hides the shape of an old tf.case.", DropCaseDummies},
      // functions

      // branches

      {"fold-constants", "Evaluates the ops whose results follow from constants and shapes.",
       FoldConstants},

      // cse

      {"arithmetic", "Removes neutral operands, and shortens chains of casts and data movement.",
       SimplifyArithmetic},

      {"fold-scales", "Moves batch norms, scales, biases and padding into convolutions and MatMuls.",
       FoldScales},

      // loops

      // dependencies

      // layout

      // on request
      {"fuse", "Joins layers into _FusedConv2D and _FusedMatMul, which only TensorFlow runs.", Fuse,
       Pass::When::kOnRequest, Pass::Stage::kFinal},
  };
  // clang-format on
  return kPasses;
}

}  // namespace grapnel
