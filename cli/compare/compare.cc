#include <memory>
#include <string>

#include "cli/commands.h"
#include "cli/compare/comparer.h"
#include "cli/input_flags.h"
#include "cli/rewrite_flags.h"
#include "cli/terminal.h"

namespace grapnel {
namespace {

struct CompareCommand {
  PairFlags inputs;
  BindingFlags bindings;
  CompareFlags compare;
  std::string format;
};

absl::StatusOr<Comparison> Compare(const CompareCommand& flags) {
  OptimizeOptions options;
  absl::Status status = flags.inputs.Check();
  status.Update(flags.bindings.AddTo(options));
  if (!status.ok()) return status;
  const absl::StatusOr<ModelFile> first = flags.inputs.first.Read();
  if (!first.ok()) return first.status();
  // What the second model lacks is a difference, and no mistake in the call.
  InputFlags second_flags = flags.inputs.second();
  second_flags.fetches.clear();
  second_flags.feeds.clear();
  absl::StatusOr<ModelFile> second = second_flags.Read();
  if (!second.ok()) return second.status();
  second->interface.feeds = first->interface.feeds;
  absl::StatusOr<Comparer> comparer = Comparer::Create(*first, options, flags.compare);
  if (!comparer.ok()) return comparer.status();
  return comparer->Run(*second);
}

}  // namespace

std::function<ExitCode()> DefineCompare(Flags& flags) {
  auto values = std::make_shared<CompareCommand>();
  values->inputs.Define(flags, "a model in any form");
  values->inputs.first.DefineInterface(flags);
  values->bindings.Define(flags, "Give an input this value.", "Give an input this shape.");
  values->compare.Define(flags);
  flags.Number("--tolerance", values->compare.tolerance,
               "The largest error, as a part of the output's largest magnitude. The default is "
               "1e-4, and more for 16-bit floats.");
  flags.Text("--checkpoint", "PATH", values->compare.checkpoint,
             "The values of the variables, for a model that is not a SavedModel.");
  flags.Choice("--format", values->format, {"text", "json"}, "The default is text.");
  flags.Examples(
      "  grapnel compare model.pb fast.pb --fetch logits\n"
      "  grapnel compare model.pb fast.pb --inputs batch.npz --tolerance 1e-5 --time");
  return [values] {
    const absl::StatusOr<Comparison> comparison = Compare(*values);
    if (!comparison.ok()) return Fail(comparison.status());
    PrintNotes(comparison->notes);
    if (values->format == "json") {
      PrintResult(ComparisonAsJson(*comparison));
    } else if (!comparison->agrees() || !IsQuiet()) {
      PrintResult(ComparisonAsText(*comparison));
    }
    return comparison->agrees() ? kExitSuccess : kExitFinding;
  };
}

}  // namespace grapnel
