#include "grapnel/grapnel.h"

#include <optional>

#include <absl/strings/str_cat.h>

#include "cli/commands.h"
#include "cli/diff.h"
#include "cli/rewrite_flags.h"
#include "cli/verify.h"
#include "device/flops.h"
#include "formats/file_io.h"
#include "formats/graph_def.h"
#include "optimizers/optimize_file.h"
#include "report/diagnostics.h"
#include "report/diff.h"
#include "report/escape.h"
#include "report/optimize_report.h"

namespace grapnel::v1 {
namespace {

Result Failure(const absl::Status& status) {
  return {.status = Status::kError, .text = Printable(status.message())};
}

// `positionals` stand in for the models, which Bind then sets.
template <typename CommandFlags>
absl::Status Parse(const std::string& command, std::vector<std::string> positionals,
                   const std::vector<std::string>& flags, CommandFlags& values) {
  positionals.insert(positionals.end(), flags.begin(), flags.end());
  return ParseFlags(
      AllCommands(), command, [&](Flags& defined) { values.Define(defined); }, positionals);
}

void Bind(const Input& input, std::string& path, std::optional<SharedBytes>& content) {
  path = !input.is_file ? "<bytes>" : input.path == "-" ? "./-" : input.path;
  if (!input.is_file) content = SharedBytes{{input.bytes.data(), input.bytes.size()}};
}

struct OptimizeFlags : RewriteFlags {
  void Define(Flags& flags) {
    input.DefineChoices(flags);
    RewriteFlags::Define(flags);
  }
};

}  // namespace

Result Optimize(const Input& model, const std::vector<std::string>& flags) {
  OptimizeFlags values;
  if (const auto status = Parse("optimize", {}, flags, values); !status.ok())
    return Failure(status);
  const absl::StatusOr<OptimizeOptions> options = values.Options();
  if (!options.ok()) return Failure(options.status());
  Bind(model, values.input.path, values.input.content);
  values.input.read.output = "graph.pb";  // Only the form counts.
  absl::StatusOr<ModelFile> file = values.input.Read();
  if (!file.ok()) return Failure(file.status());

  RunFacts facts{.flops_before = EstimateFlops(*file->model, file->interface)};
  const absl::StatusOr<OptimizeResult> result =
      OptimizeFile(*file, values.input.read, values.checkpoint, *options);
  if (!result.ok()) return Failure(result.status());
  std::string text = DiagnosticsAsText(result->diagnostics) + OptimizeRemarks(*result);
  if (result->refused || (values.strict && HasWarnings(*result))) {
    return {Status::kFinding, "", DiagnosticsAsJson(result->diagnostics), std::move(text)};
  }
  facts.notes = file->notes;
  for (const std::string& note : facts.notes) {
    absl::StrAppend(&text, "note: ", Printable(note), "\n");
  }

  WireWriter writer;
  EncodeGraphDef(*file->model, writer);
  facts.sizes = {file->byte_size, static_cast<int64_t>(writer.size())};
  if (facts.sizes.output > kMaxMessageBytes) {
    return Failure(absl::OutOfRangeError("the result is past 2 GB, which TensorFlow cannot read"));
  }
  facts.flops_after = EstimateFlops(*file->model, result->interface);
  return {Status::kOk, writer.ToString(), OptimizeReportAsJson(*result, facts),
          text + OptimizeSummary(*result, facts.sizes)};
}

Result Verify(const Input& model, const std::vector<std::string>& flags) {
  VerifyFlags values;
  if (const auto status = Parse("verify", {"IN"}, flags, values); !status.ok())
    return Failure(status);
  Bind(model, values.input.path, values.input.content);
  absl::StatusOr<ModelFile> file = values.input.Read();
  if (!file.ok()) return Failure(file.status());
  const std::vector<Diagnostic> found = values.Run(*file);
  return {values.Fails(found) ? Status::kFinding : Status::kOk, "", DiagnosticsAsJson(found),
          DiagnosticsAsText(found) + Tally(found)};
}

Result Diff(const Input& before, const Input& after, const std::vector<std::string>& flags) {
  DiffFlags values;
  if (const auto status = Parse("diff", {"A", "B"}, flags, values); !status.ok())
    return Failure(status);
  Bind(before, values.inputs.first.path, values.inputs.first.content);
  Bind(after, values.inputs.second_path, values.inputs.second_content);
  const absl::StatusOr<grapnel::Diff> diff = values.Run();
  if (!diff.ok()) return Failure(diff.status());
  return {diff->equal() ? Status::kOk : Status::kFinding, "", DiffAsJson(*diff),
          DiffAsText(*diff, values.all)};
}

std::string Version() { return GRAPNEL_VERSION; }

}  // namespace grapnel::v1
