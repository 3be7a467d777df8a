#include <filesystem>
#include <iostream>
#include <memory>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "cli/commands.h"
#include "formats/file_io.h"
#include "optimizers/optimize_file.h"
#include "optimizers/parse_value.h"
#include "report/diagnostics.h"
#include "report/optimize_report.h"

namespace grapnel {
namespace {

struct OptimizeFlags {
  InputFlags input;
  std::string report;
  std::string checkpoint;
  std::vector<std::string> bindings;
  std::vector<std::string> shapes;
  std::string layout;
  std::string io_layout;
  std::vector<std::string> passes;
  std::optional<int64_t> max_fold_bytes;
  bool strict = false;
  OptimizeOptions options;
};

LayoutChoice LayoutNamed(const std::string& name) {
  if (name == "nchw") return LayoutChoice::kChannelsFirst;
  return name == "nhwc" ? LayoutChoice::kChannelsLast : LayoutChoice::kKeep;
}

absl::StatusOr<std::pair<TensorName, std::string>> SplitAssignment(absl::string_view flag,
                                                                   const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " ", text, ": expected TENSOR=VALUE"));
  }
  return std::pair(TensorName::Parse(text.substr(0, equals)), text.substr(equals + 1));
}

absl::StatusOr<OptimizeOptions> OptionsFrom(const OptimizeFlags& flags) {
  if (!flags.checkpoint.empty() && !flags.input.read.freeze) {
    return absl::InvalidArgumentError("--checkpoint needs --freeze");
  }
  OptimizeOptions options = flags.options;
  for (const std::string& text : flags.bindings) {
    const auto assignment = SplitAssignment("--set", text);
    if (!assignment.ok()) return assignment.status();
    options.bindings.push_back({assignment->first, assignment->second});
  }
  for (const std::string& text : flags.shapes) {
    const auto assignment = SplitAssignment("--shape", text);
    if (!assignment.ok()) return assignment.status();
    const absl::StatusOr<Shape> shape = ParseShape(assignment->second);
    if (!shape.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--shape ", text, ": ", shape.status().message()));
    }
    options.shapes.push_back({assignment->first, *shape});
  }
  options.layout = LayoutNamed(flags.layout);
  options.io_layout = LayoutNamed(flags.io_layout);
  if (!flags.passes.empty()) {
    options.passes = flags.passes;
    std::erase(*options.passes, "");
  }
  options.max_fold_bytes = flags.max_fold_bytes.value_or(options.max_fold_bytes);
  return options;
}

bool HasWarnings(const OptimizeResult& result) {
  return !result.diagnostics.empty() || !result.converged ||
         absl::c_any_of(result.passes, [](const PassResult& pass) {
           return pass.status == PassResult::Status::kRolledBack;
         });
}

bool SameFile(const std::string& a, const std::string& b) {
  std::error_code error;
  const std::filesystem::path path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(a, error), error);
  return !error &&
         path == std::filesystem::weakly_canonical(std::filesystem::absolute(b, error), error);
}

absl::Status CheckOutputs(const OptimizeFlags& flags, const ModelFile& file) {
  absl::Status status = CheckOutputPath(file, flags.input.read.output);
  if (flags.report.empty()) return status;
  if (SameFile(flags.report, flags.input.read.output) ||
      (flags.report != "-" && SameFile(flags.report, flags.input.path))) {
    status.Update(CannotWrite(flags.report, "the report would replace the model"));
  }
  status.Update(CheckWritable(flags.report));
  return status;
}

ExitCode RunOptimize(const OptimizeFlags& flags) {
  const absl::StatusOr<OptimizeOptions> options = OptionsFrom(flags);
  if (!options.ok()) return Fail(options.status());
  absl::StatusOr<ModelFile> file = flags.input.Read();
  if (!file.ok()) return Fail(file.status());
  if (const absl::Status writable = CheckOutputs(flags, *file); !writable.ok())
    return Fail(writable);

  const absl::StatusOr<OptimizeResult> result =
      OptimizeFile(*file, flags.input.read, flags.checkpoint, *options);
  if (!result.ok()) return Fail(result.status());
  std::cerr << DiagnosticsAsText(result->diagnostics) << OptimizeRemarks(*result);
  if (result->refused) return kExitFinding;
  if (flags.strict && HasWarnings(*result)) {
    std::cerr << "error: --strict allows no warnings, so nothing was written\n";
    return kExitFinding;
  }

  const absl::StatusOr<int64_t> written = WriteModel(*file, flags.input.read.output, &file->notes);
  PrintNotes(file->notes);
  if (!written.ok()) return Fail(written.status());
  const FileSizes sizes{file->byte_size, *written};
  if (!flags.report.empty()) {
    const absl::Status status = WriteFile(flags.report, {OptimizeReportAsJson(*result, sizes)});
    if (!status.ok()) return Fail(status);
  }
  const bool stdout_is_taken = flags.input.read.output == "-" || flags.report == "-";
  (stdout_is_taken ? std::cerr : std::cout) << OptimizeSummary(*result, sizes);
  return kExitSuccess;
}

}  // namespace

std::function<ExitCode()> DefineOptimize(Flags& flags) {
  auto values = std::make_shared<OptimizeFlags>();
  OptimizeOptions& options = values->options;
  values->input.Define(flags);
  flags.Text("-o,--output", "OUT", values->input.read.output,
             "Where to write: a .pb, .pbtxt or .meta file, or a folder for a SavedModel.", true);
  values->input.DefineInterface(flags);
  flags.List("--set", "T=VALUE", values->bindings, "Turn a tensor into a constant.");
  flags.List("--shape", "T=1,224,224,3", values->shapes, "Fix the shape of an input.");
  flags.Choice("--layout", values->layout, {"keep", "nchw", "nhwc"},
               "The data format of convolutions and their like. The default is keep.");
  flags.Choice("--io-layout", values->io_layout, {"nchw", "nhwc"},
               "Change the axis order of the image inputs and outputs themselves.");
  flags.Switch("--freeze", values->input.read.freeze, "Turn variables into constants.");
  flags.Text("--checkpoint", "PATH", values->checkpoint,
             "The values for --freeze, if not a SavedModel's own: a prefix or a folder.");
  flags.List("--passes", "A,B", values->passes, "Run only these passes.", true);
  flags.List("--enable", "A,B", options.enable, "Run these passes as well.", true);
  flags.List("--disable", "A,B", options.disable, "Leave these passes out.", true);
  flags.Switch("--fast-math", options.fast_math,
               "Allow rewrites that change floating-point results.");
  flags.Switch("--repair", options.repair,
               "Mend dead merged summaries, nodes on back edges and stale annotations.");
  flags.List("--watch", "REGEX", options.watches,
             "Add a probe of statistics to each tensor that matches. May be repeated.");
  flags.Count("--max-fold-bytes", values->max_fold_bytes,
              absl::StrCat("How many bytes folding one op may add. The default is ",
                           options.max_fold_bytes, "."));
  flags.Count("--max-rewrites", options.max_rewrites,
              "Stop after N rewrites and name the last, to bisect a wrong result.");
  flags.Switch("--strict", values->strict, "Exit 1 and write nothing if there is a warning.");
  flags.Text("--report", "FILE", values->report, "Write a report in JSON.");
  flags.Examples(
      "  grapnel optimize model.pb -o fast.pb --fetch logits\n"
      "  grapnel optimize saved_model/ -o frozen.pb --freeze\n"
      "  grapnel optimize model.pb -o gpu.pb --fetch logits --layout nchw --set is_training=false");
  return [values] { return RunOptimize(*values); };
}

}  // namespace grapnel
