#include "optimizers/passes.h"

#include "optimizers/case_dummies.h"
#include "optimizers/prune.h"

namespace grapnel {

absl::Span<const Pass> AllPasses() {
  // clang-format off
  static constexpr Pass kPasses[] = {
      {"prune", "Removes the nodes and functions that the fetches do not need.", Prune},
      {"case-dummies", "Removes the dummy scalar that hides the shape of an old tf.case.", DropCaseDummies},
      // functions

      // branches

      // fold-constants

      // cse

      // arithmetic

      // fold-scales

      // loops

      // dependencies

      // layout

      // on request
  };
  // clang-format on
  return kPasses;
}

}  // namespace grapnel
