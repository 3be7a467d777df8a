#include "optimizers/passes.h"

#include <iostream>

#include <absl/strings/str_format.h>

#include "cli/commands.h"

namespace grapnel {

std::function<ExitCode()> DefinePasses(Flags& flags) {
  flags.Examples("  grapnel passes");
  return [] {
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
