#include <csignal>
#include <new>

#include "cli/commands.h"

int main(int argc, char** argv) {
  // A limit on file sizes or a closed pipe then makes a write fail, and leaves no half-written
  // file.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return grapnel::RunCommandLine(
        {
            {"optimize", "Rewrite a model into a faster one with the same results.",
             grapnel::DefineOptimize},
            {"verify", "List the faults of a model, with their causes.", grapnel::DefineVerify},
            {"sort", "Write a graph with its nodes in topological order.", grapnel::DefineSort},
            {"inspect", "Show a model's inputs, outputs, loops, ops and shapes.",
             grapnel::DefineInspect},
            {"passes", "List the optimization passes.", grapnel::DefinePasses},
        },
        argc, argv);
  } catch (const std::bad_alloc&) {
    return grapnel::Fail(absl::ResourceExhaustedError("out of memory"));
  }
}
