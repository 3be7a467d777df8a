#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include <absl/algorithm/container.h>

#include "analysis/summaries.h"
#include "analysis/verifier.h"
#include "cli/commands.h"
#include "report/diagnostics.h"

namespace grapnel {
namespace {

struct VerifyFlags {
  InputFlags input;
  std::string format;
  bool strict = false;
};

ExitCode RunVerify(const VerifyFlags& flags) {
  absl::StatusOr<ModelFile> file = flags.input.Read();
  if (!file.ok()) return Fail(file.status());
  PrintNotes(file->notes);
  std::vector<TensorName>& fetches = file->interface.fetches;
  // No signature lists a merged summary, and yet it is there to be fetched.
  if (flags.input.fetches.empty() && !fetches.empty()) {
    for (const Node merged : FinalMergedSummaries(file->model->main())) {
      fetches.push_back(TensorName::Of(merged.output()));
    }
  }
  const std::vector<Diagnostic> diagnostics = Audit(*file->model, file->interface);
  std::cout << (flags.format == "json" ? DiagnosticsAsJson(diagnostics)
                                       : DiagnosticsAsText(diagnostics) + Tally(diagnostics));
  const bool fails = absl::c_any_of(diagnostics, [&](const Diagnostic& diagnostic) {
    return flags.strict || diagnostic.severity == Severity::kError;
  });
  return fails ? kExitFinding : kExitSuccess;
}

}  // namespace

std::function<ExitCode()> DefineVerify(Flags& flags) {
  auto values = std::make_shared<VerifyFlags>();
  values->input.Define(flags);
  values->input.DefineInterface(flags);
  flags.Switch("--strict", values->strict, "Exit 1 for a warning too.");
  flags.Choice("--format", values->format, {"text", "json"}, "The default is text.");
  flags.Examples(
      "  grapnel verify model.pb\n"
      "  grapnel verify train.meta --fetch Merge/MergeSummary --format json");
  return [values] { return RunVerify(*values); };
}

}  // namespace grapnel
