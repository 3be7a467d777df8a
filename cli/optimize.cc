#include <unistd.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "cli/commands.h"
#include "cli/compare/comparer.h"
#include "cli/diff.h"
#include "cli/golden_check.h"
#include "cli/input_flags.h"
#include "cli/rewrite_flags.h"
#include "cli/run_log.h"
#include "cli/terminal.h"
#include "device/flops.h"
#include "formats/file_io.h"
#include "formats/graph_def.h"
#include "formats/saved_model.h"
#include "optimizers/optimize_file.h"
#include "report/diagnostics.h"
#include "report/diff.h"
#include "report/escape.h"
#include "report/optimize_document.h"
#include "report/optimize_report.h"

namespace grapnel {
namespace {

struct OptimizeFlags {
  RewriteFlags rewrite;
  std::string output;
  std::vector<std::string> reports;
  std::string dump_folder;
  GoldenCheck golden;
  bool compares = false;
  CompareFlags compare;
};

absl::Status CheckFlags(const OptimizeFlags& flags) {
  const bool has_golden = !flags.golden.path.empty();
  const CompareFlags& compare = flags.compare;
  const char* fault = nullptr;
  if (flags.golden.update && !has_golden) {
    fault = "--update needs --check GOLDEN";
  } else if (flags.output.empty() && !has_golden) {
    fault = "--output is required, unless --check names a golden. See --help.";
  } else if (compare.tolerance && !has_golden && !flags.compares) {
    fault = "--tolerance needs --check or --compare";
  } else if (!flags.compares && (compare.time || compare.seed || !compare.inputs.empty())) {
    fault = "--inputs, --seed and --time need --compare";
  }
  return fault == nullptr ? absl::OkStatus() : absl::InvalidArgumentError(fault);
}

// One run of the command, from the model that has been read to the last file that it writes.
class Run {
 public:
  Run(const OptimizeFlags& flags, const OptimizeOptions& options, ModelFile& file)
      : flags_(flags), input_(flags.rewrite.input), options_(options), file_(file) {}

  ExitCode Finish() {
    if (const absl::Status status = Prepare(); !status.ok()) return Fail(status);
    const absl::StatusOr<OptimizeResult> result =
        OptimizeFile(file_, input_.read, flags_.rewrite.checkpoint, options_, &log_);
    if (!result.ok()) return Fail(result.status());
    if (!log_.status().ok()) return Fail(log_.status());
    PrintMessage(DiagnosticsAsText(result->diagnostics) + OptimizeRemarks(*result));
    if (result->refused) return kExitFinding;
    if (flags_.rewrite.strict && HasWarnings(*result)) {
      PrintMessage("error: --strict allows no warnings, so nothing was written");
      return kExitFinding;
    }
    absl::Status status = Compare(*result);
    if (status.ok()) status = CheckGolden();
    if (status.ok()) status = WriteOutputs();
    if (status.ok()) status = WriteReports(*result);
    if (!status.ok()) return Fail(status);
    if (!passed_) return kExitFinding;
    if (!IsQuiet() && !flags_.output.empty()) Print(OptimizeSummary(*result, facts_.sizes));
    return kExitSuccess;
  }

 private:
  absl::Status CheckPaths() const {
    const GoldenCheck& golden = flags_.golden;
    absl::Status status;
    if (!flags_.output.empty()) status.Update(CheckOutputPath(file_, flags_.output));
    if (!golden.path.empty()) status.Update(golden.Prepare(file_));
    if (golden.update && IsPartOfModel(golden.path, input_.path)) {
      status.Update(CannotWrite(golden.path, "the golden would replace the input"));
    }
    for (const std::string& report : flags_.reports) {
      if (IsPartOfModel(report, flags_.output) || IsPartOfModel(report, golden.path) ||
          (report != "-" && IsPartOfModel(report, input_.path))) {
        status.Update(CannotWrite(report, "the report would replace the model"));
      }
      if (std::error_code error;
          std::filesystem::equivalent(report, flags_.rewrite.target, error)) {
        status.Update(CannotWrite(report, "the report would replace the profile"));
      }
      status.Update(CheckWritable(report));
    }
    return status;
  }

  absl::Status Prepare() {
    if (absl::Status status = CheckPaths(); !status.ok()) return status;
    facts_.input = input_.path;
    facts_.sizes.input = file_.byte_size;
    if (!flags_.reports.empty()) facts_.flops_before = EstimateFlops(*file_.model, file_.interface);
    if (flags_.compares) {
      CompareFlags compare = flags_.compare;
      compare.checkpoint = flags_.rewrite.checkpoint;
      absl::StatusOr<Comparer> comparer = Comparer::Create(file_, options_, compare);
      if (!comparer.ok()) return comparer.status();
      comparer_.emplace(*std::move(comparer));
    }
    if (flags_.dump_folder.empty()) return absl::OkStatus();
    return log_.StartDumps(flags_.dump_folder, file_, OutputFormOfRun() == FileForm::kTextGraphDef);
  }

  // Reading the model has shown that there is one.
  FileForm OutputFormOfRun() const { return *OutputForm(file_, input_.read.output); }

  absl::Status Compare(const OptimizeResult& result) {
    if (!comparer_) return absl::OkStatus();
    absl::StatusOr<Comparison> comparison = comparer_->Run(file_, OutputFormOfRun(), result);
    if (!comparison.ok()) return comparison.status();
    PrintNotes(comparison->notes);
    passed_ = comparison->agrees();
    if (!passed_ || !IsQuiet()) Print(ComparisonAsText(*comparison));
    if (!passed_) PrintMessage("error: --compare found a difference, so no model was written");
    facts_.comparison = *std::move(comparison);
    return absl::OkStatus();
  }

  absl::Status CheckGolden() {
    const GoldenCheck& golden = flags_.golden;
    if (golden.path.empty()) return absl::OkStatus();
    ShowProgress("comparing with the golden");
    const absl::StatusOr<Diff> diff = golden.Compare(file_, input_, flags_.compare.tolerance);
    // An update also makes the first golden, and mends one that cannot be read.
    if (!diff.ok()) return golden.update ? absl::OkStatus() : diff.status();
    facts_.golden_diff = DiffAsText(*diff);
    const bool fails = !diff->equal() && !golden.update;
    if (fails || !IsQuiet()) Print(facts_.golden_diff);
    if (!fails) return absl::OkStatus();
    passed_ = false;
    NoteHashedTensors(*diff, flags_.compare.tolerance);
    PrintMessage(absl::StrCat("error: the result differs from '", Printable(golden.path),
                              "'. If that is intended, add --update."));
    return absl::OkStatus();
  }

  absl::Status WriteOutputs() {
    // The golden comes first, since the output may replace the variables that it lists.
    if (passed_ && flags_.golden.update) {
      if (absl::Status status = flags_.golden.Write(file_, input_); !status.ok()) return status;
      file_.notes.push_back(absl::StrCat("wrote the golden '", flags_.golden.path, "'"));
    }
    absl::StatusOr<int64_t> size = 0;
    if (passed_ && !flags_.output.empty()) {
      ShowProgress("writing the model");
      size = WriteModel(file_, flags_.output, &file_.notes);
    } else if (!flags_.reports.empty()) {
      WireWriter writer;
      EncodeGraphDef(*file_.model, writer);
      size = static_cast<int64_t>(writer.size());
    }
    PrintNotes(file_.notes);
    facts_.sizes.output = size.value_or(0);
    return size.status();
  }

  absl::Status WriteReports(const OptimizeResult& result) {
    if (flags_.reports.empty()) return absl::OkStatus();
    facts_.notes = file_.notes;
    facts_.flops_after = EstimateFlops(*file_.model, result.interface);
    absl::Status status;
    for (const std::string& path : flags_.reports) {
      auto is = [&](const char* extension) { return absl::EndsWithIgnoreCase(path, extension); };
      if (is(".md") || is(".markdown")) {
        status.Update(WriteFile(path, {AsMarkdown(OptimizeDocument(result, facts_))}));
      } else if (is(".html") || is(".htm")) {
        status.Update(WriteFile(path, {AsHtml(OptimizeDocument(result, facts_))}));
      } else {
        status.Update(WriteFile(path, {OptimizeReportAsJson(result, facts_)}));
      }
    }
    return status;
  }

  void Print(const std::string& text) const {
    auto is_stdout = [](const std::string& path) {
      return OutputDescriptor(path) == STDOUT_FILENO;
    };
    const bool stdout_is_taken =
        is_stdout(flags_.output) || absl::c_any_of(flags_.reports, is_stdout);
    stdout_is_taken ? PrintMessage(text) : PrintResult(text);
  }

  const OptimizeFlags& flags_;
  const InputFlags& input_;
  const OptimizeOptions& options_;
  ModelFile& file_;
  RunLog log_;
  std::optional<Comparer> comparer_;
  RunFacts facts_;
  bool passed_ = true;  // Both --compare and --check.
};

ExitCode RunOptimize(OptimizeFlags& flags) {
  if (const absl::Status status = CheckFlags(flags); !status.ok()) return Fail(status);
  const absl::StatusOr<OptimizeOptions> options = flags.rewrite.Options();
  if (!options.ok()) return Fail(options.status());
  InputFlags& input = flags.rewrite.input;
  input.read.output = flags.output.empty() ? flags.golden.StandInOutput() : flags.output;
  absl::StatusOr<ModelFile> file = input.Read();
  if (!file.ok()) return Fail(file.status());
  return Run(flags, *options, *file).Finish();
}

}  // namespace

std::function<ExitCode()> DefineOptimize(Flags& flags) {
  auto values = std::make_shared<OptimizeFlags>();
  values->rewrite.input.Define(flags);
  flags.Text("-o,--output", "OUT", values->output,
             "Where to write: a .pb, .pbtxt or .meta file, or a folder for a SavedModel.");
  values->rewrite.Define(flags);
  flags.List("--report", "FILE", values->reports,
             "Write a report: a .json, .md or .html file. May be repeated.");
  flags.Text("--dump-dir", "FOLDER", values->dump_folder,
             "Keep the graph after each pass that changes it.");
  flags.Text("--check", "GOLDEN", values->golden.path,
             "Exit 1 with a diff if the result is not this graph or .golden listing.");
  flags.Switch("--update", values->golden.update, "Rewrite the golden of --check.");
  flags.Switch("--compare", values->compares,
               "Run the input and the result in TensorFlow, and write only if they agree.");
  flags.Number("--tolerance", values->compare.tolerance,
               "For --check as in 'grapnel diff', and for --compare as in 'grapnel compare'.");
  values->compare.Define(flags);
  flags.Examples(
      "  grapnel optimize model.pb -o fast.pb --fetch logits\n"
      "  grapnel optimize saved_model/ -o frozen.pb --freeze --compare\n"
      "  grapnel optimize model.pb -o gpu.pb --fetch logits --layout nchw --set is_training=false\n"
      "  grapnel optimize model.pb --fetch logits --check model.golden");
  return [values] { return RunOptimize(*values); };
}

}  // namespace grapnel
