#include "optimizers/passes.h"

#include "optimizers/arithmetic/arithmetic.h"
#include "optimizers/branches/branches.h"
#include "optimizers/case_dummies.h"
#include "optimizers/constants/fold_constants.h"
#include "optimizers/cse.h"
#include "optimizers/dependencies/dependencies.h"
#include "optimizers/functions/functions.h"
#include "optimizers/fuse.h"
#include "optimizers/layout/layout.h"
#include "optimizers/loops/loops.h"
#include "optimizers/on_request/clear_devices.h"
#include "optimizers/on_request/lower_control_flow.h"
#include "optimizers/on_request/strip_debug.h"
#include "optimizers/on_request/strip_defaults.h"
#include "optimizers/prune.h"
#include "optimizers/scales/fold_scales.h"

namespace grapnel {

absl::Span<const Pass> AllPasses() {
  // clang-format off
  static constexpr Pass kPasses[] = {
      {"prune", "Removes the nodes and functions that the fetches do not need.", Prune},
      {"case-dummies", "Removes the dummy scalar that hides the shape of an old tf.case.", DropCaseDummies},
      {"functions", "Inlines calls, specializes functions on constants, and drops unused arguments and results.", SimplifyFunctions},

      {"branches", "Replaces each Switch, If and Case whose predicate is known by the branch that it takes.", ResolveBranches},

      {"fold-constants", "Evaluates the ops whose results follow from constants and shapes.",
       FoldConstants},

      {"cse", "Merges equal constants, and nodes that compute the same from the same inputs.", MergeCommonSubexpressions},

      {"arithmetic", "Removes neutral operands, and shortens chains of casts and data movement.",
       SimplifyArithmetic},

      {"fold-scales", "Moves batch norms, scales, biases and padding into convolutions and MatMuls.",
       FoldScales},

      {"loops", "Removes loops that never run and needless loop variables, and hoists invariants.", SimplifyLoops},

      {"dependencies", "Removes needless Identity, StopGradient and NoOp nodes, and implied control edges.", SimplifyDependencies},

      {"layout", "Converts to the layout that --layout names, with the fewest and smallest transposes.", OptimizeLayout},

      {"strip-debug", "Removes assertions, numeric checks, prints and summaries.", StripDebugOps, Pass::When::kOnRequest},
      {"clear-devices", "Removes the device of every node.", ClearDevices, Pass::When::kOnRequest},
      {"lower-control-flow", "Spells If, Case and While with the Switches and Merges of TensorFlow 1.", LowerControlFlow, Pass::When::kOnRequest},
      {"fuse", "Joins layers into _FusedConv2D and _FusedMatMul, which only TensorFlow runs.", Fuse,
       Pass::When::kOnRequest, Pass::Stage::kFinal},

      {"strip-defaults", "Removes the attributes that have their default value, for older runtimes.", StripDefaultAttrs, Pass::When::kOnRequest, Pass::Stage::kFinal},
  };
  // clang-format on
  return kPasses;
}

}  // namespace grapnel
