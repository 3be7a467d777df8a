#include "cli/verify.h"

#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include <absl/algorithm/container.h>

#include "analysis/summaries.h"
#include "analysis/verifier.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "formats/saved_model.h"
#include "formats/text_file.h"
#include "report/diagnostics.h"
#include "report/sarif.h"

namespace grapnel {
namespace {

// Code scanning wants a file, and a line of it if it is text.
std::string AsSarif(absl::Span<const Diagnostic> diagnostics, const ModelFile& file) {
  std::error_code error;
  const std::string path = FindSavedModelFile(file.path).value_or(file.path);
  SharedBytes text;
  if (file.form == FileForm::kTextGraphDef && std::filesystem::is_regular_file(path, error)) {
    text = ReadTextFile(path).value_or(text);
  }
  return DiagnosticsAsSarif(diagnostics, path, text.view, GRAPNEL_VERSION);
}

ExitCode RunVerify(const VerifyFlags& flags, const std::string& format) {
  absl::StatusOr<ModelFile> file = flags.input.Read();
  if (!file.ok()) return Fail(file.status());
  PrintNotes(file->notes);
  ShowProgress("verifying");
  const std::vector<Diagnostic> diagnostics = flags.Run(*file);
  if (format == "json") {
    PrintResult(DiagnosticsAsJson(diagnostics));
  } else if (format == "sarif") {
    PrintResult(AsSarif(diagnostics, *file));
  } else {
    PrintResult(DiagnosticsAsText(diagnostics) + (IsQuiet() ? "" : Tally(diagnostics)));
  }
  return flags.Fails(diagnostics) ? kExitFinding : kExitSuccess;
}

}  // namespace

void VerifyFlags::Define(Flags& flags) {
  input.Define(flags);
  input.DefineInterface(flags);
  flags.Switch("--strict", strict, "Exit 1 for a warning too.");
}

std::vector<Diagnostic> VerifyFlags::Run(ModelFile& file) const {
  std::vector<TensorName>& fetches = file.interface.fetches;
  // No signature lists a merged summary, and yet it is there to be fetched.
  if (input.fetches.empty() && !fetches.empty()) {
    for (const Node merged : FinalMergedSummaries(file.model->main())) {
      fetches.push_back(TensorName::Of(merged.output()));
    }
  }
  return Audit(*file.model, file.interface);
}

bool VerifyFlags::Fails(absl::Span<const Diagnostic> diagnostics) const {
  return absl::c_any_of(diagnostics, [&](const Diagnostic& diagnostic) {
    return strict || diagnostic.severity == Severity::kError;
  });
}

std::function<ExitCode()> DefineVerify(Flags& flags) {
  auto values = std::make_shared<VerifyFlags>();
  auto format = std::make_shared<std::string>();
  values->Define(flags);
  flags.Choice("--format", *format, {"text", "json", "sarif"}, "The default is text.");
  flags.Examples(
      "  grapnel verify model.pb\n"
      "  grapnel verify train.meta --fetch Merge/MergeSummary --format json\n"
      "  grapnel verify model.pbtxt --format sarif > grapnel.sarif");
  return [values, format] { return RunVerify(*values, *format); };
}

}  // namespace grapnel
