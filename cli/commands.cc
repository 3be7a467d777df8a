#include "cli/commands.h"

#include <csignal>
#include <exception>
#include <new>
#include <string>

namespace grapnel {

std::vector<Command> AllCommands() {
  return {
      {"optimize", "Rewrite a model into a faster one with the same results.", DefineOptimize},
      {"verify", "List the faults of a model, with their causes.", DefineVerify},
      {"sort", "Write a graph with its nodes in topological order.", DefineSort},
      {"inspect", "Show a model's inputs, outputs, loops, ops and shapes.", DefineInspect},
      {"diff", "List what differs between two graphs, by meaning.", DefineDiff},
      {"compare", "Run two models in TensorFlow, and compare their outputs.", DefineCompare},
      {"draw", "Draw a graph as DOT or SVG.", DefineDraw},
      {"transform", "Run a command line of TensorFlow's transform_graph.", DefineTransform},
      {"calibrate", "Time a model's convolutions on this GPU, for --target.", DefineCalibrate},
      {"passes", "List the optimization passes.", DefinePasses},
      {"completion", "Print a completion script for a shell.", DefineCompletion},
  };
}

int RunProgram(int argc, char** argv) {
  // A limit on file sizes or a closed pipe then makes a write fail, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return RunCommandLine(AllCommands(), argc, argv);
  } catch (const std::bad_alloc&) {
    return Fail(absl::ResourceExhaustedError("out of memory"));
  } catch (const std::exception& error) {
    return Fail(absl::InternalError(std::string("a library failed, which is a bug in Grapnel: ") +
                                    error.what()));
  }
}

}  // namespace grapnel
