#include <memory>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "cli/commands.h"
#include "cli/input_flags.h"
#include "cli/terminal.h"
#include "formats/file_io.h"
#include "optimizers/transforms/transforms.h"
#include "report/diagnostics.h"
#include "report/escape.h"

namespace grapnel {
namespace {

struct TransformFlags {
  std::string in_graph;
  std::string out_graph;
  std::string inputs;
  std::string outputs;
  std::string transforms;
  bool as_text = false;
};

absl::Status AddNames(absl::string_view flag, absl::string_view list, const Graph& graph,
                      std::vector<TensorName>& names) {
  for (const absl::string_view text : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    const TensorName& name =
        names.emplace_back(TensorName::Parse(absl::StripAsciiWhitespace(text)));
    if (!name.In(graph)) return NoSuchNode(flag, absl::StripAsciiWhitespace(text), graph);
  }
  return absl::OkStatus();
}

ExitCode RunTransform(const TransformFlags& flags) {
  const absl::StatusOr<std::vector<TransformCall>> calls = ParseTransforms(flags.transforms);
  absl::Status status = calls.ok() ? CheckTransforms(*calls) : calls.status();
  status.Update(CheckWritable(flags.out_graph));
  if (!status.ok()) return Fail(status);
  const absl::StatusOr<ModelFile> file = ReadModel(flags.in_graph);
  if (!file.ok()) return Fail(file.status());
  TransformContext context{*file->model};
  status.Update(AddNames("--inputs", flags.inputs, file->model->main(), context.inputs));
  status.Update(AddNames("--outputs", flags.outputs, file->model->main(), context.outputs));
  if (!status.ok()) return Fail(status);

  status = RunTransforms(*calls, context);
  for (const std::string& warning : context.warnings) {
    PrintMessage("warning: " + Printable(warning));
  }
  if (!status.ok()) {
    PrintMessage(DiagnosticsAsText(context.faults));
    const ExitCode misuse = Fail(status);
    return context.faults.empty() ? misuse : kExitFinding;
  }
  // As in transform_graph, the flag decides the form, whatever the name is.
  std::vector<std::string> notes;
  const absl::StatusOr<int64_t> written =
      WriteModelAs(*file, flags.as_text ? FileForm::kTextGraphDef : FileForm::kGraphDef,
                   flags.out_graph, &notes);
  PrintNotes(notes);
  return written.ok() ? kExitSuccess : Fail(written.status());
}

}  // namespace

std::function<ExitCode()> DefineTransform(Flags& flags) {
  auto values = std::make_shared<TransformFlags>();
  flags.Text("--in_graph", "IN", values->in_graph, "The graph to read.", true);
  flags.Text("--out_graph", "OUT", values->out_graph, "The GraphDef to write.", true);
  flags.Text("--inputs", "A,B", values->inputs, "The nodes that are fed.");
  flags.Text("--outputs", "A,B", values->outputs, "The nodes that are fetched.");
  flags.Text("--transforms", "TEXT", values->transforms,
             "The transforms to run, in order, as 'name name(key=value, ...)'.", true);
  flags.Switch("--output_as_text", values->as_text, "Write text in place of binary.");
  flags.Examples(
      "  grapnel transform --in_graph=model.pb --out_graph=small.pb --inputs=x --outputs=y \\\n"
      "    --transforms='strip_unused_nodes fold_constants(ignore_errors=true) fold_batch_norms'");
  return [values] { return RunTransform(*values); };
}

}  // namespace grapnel
