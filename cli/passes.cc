#include "optimizers/passes.h"

#include <iostream>
#include <memory>

#include <absl/strings/str_format.h>

#include "cli/commands.h"
#include "ops/layout/convertible.h"
#include "ops/op_info.h"

namespace grapnel {
namespace {

ExitCode ListLayoutOps() {
  for (int index = 0; index < RegisteredOpCount(); ++index) {
    if (CanChangeLayout(InfoOfRegisteredOp(index))) std::cout << RegisteredOpName(index) << "\n";
  }
  return kExitSuccess;
}

}  // namespace

std::function<ExitCode()> DefinePasses(Flags& flags) {
  auto layout_ops = std::make_shared<bool>();
  flags.Switch("--layout-ops", *layout_ops,
               "List instead the ops that the layout pass can convert.");
  flags.Examples("  grapnel passes");
  return [layout_ops] {
    if (*layout_ops) return ListLayoutOps();
    for (const Pass::When when : {Pass::When::kByDefault, Pass::When::kOnRequest}) {
      std::cout << (when == Pass::When::kByDefault ? "By default, in this order:\n"
                                                   : "\nOn request, with --enable or --passes:\n");
      for (const Pass& pass : AllPasses()) {
        if (pass.when == when) std::cout << absl::StrFormat("  %-20s %s\n", pass.name, pass.help);
      }
    }
    return kExitSuccess;
  };
}

}  // namespace grapnel
