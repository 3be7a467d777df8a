#include <memory>
#include <vector>

#include "analysis/verifier.h"
#include "cli/commands.h"
#include "cli/input_flags.h"
#include "cli/terminal.h"
#include "report/diagnostics.h"

namespace grapnel {
namespace {

struct SortFlags {
  InputFlags input;
};

ExitCode RunSort(const SortFlags& flags) {
  absl::StatusOr<ModelFile> file = flags.input.Read();
  if (!file.ok()) return Fail(file.status());
  // Only these faults leave a graph without one right order. Any other is written back as it is.
  std::vector<Diagnostic> faults;
  for (const Graph* graph : file->model->graphs()) {
    for (Diagnostic& error : FindStructuralErrors(*graph)) {
      if (error.code == "cycle" || error.code == "duplicate-name")
        faults.push_back(std::move(error));
    }
  }
  if (!faults.empty()) {
    PrintMessage(DiagnosticsAsText(faults));
    return kExitFinding;
  }
  const absl::StatusOr<int64_t> written = WriteModel(*file, flags.input.read.output, &file->notes);
  PrintNotes(file->notes);
  return written.ok() ? kExitSuccess : Fail(written.status());
}

}  // namespace

std::function<ExitCode()> DefineSort(Flags& flags) {
  auto values = std::make_shared<SortFlags>();
  values->input.Define(flags);
  flags.Text("-o,--output", "OUT", values->input.read.output,
             "Where to write: a .pb, .pbtxt or .meta file, or a folder for a SavedModel.", true);
  flags.Examples("  grapnel sort model.pb -o model.pbtxt");
  return [values] { return RunSort(*values); };
}

}  // namespace grapnel
