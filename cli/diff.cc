#include "cli/diff.h"

#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "analysis/diff/golden.h"
#include "cli/commands.h"
#include "cli/input_flags.h"
#include "cli/terminal.h"
#include "formats/file_io.h"
#include "formats/text_file.h"
#include "report/diff.h"

namespace grapnel {

absl::StatusOr<Listing> ReadListing(InputFlags input) {
  std::error_code error;
  // A pipe can be read only once, and its name does not tell what it holds.
  if (!input.content && (input.path == "-" || std::filesystem::is_other(input.path, error))) {
    absl::StatusOr<SharedBytes> bytes = ReadFile(input.path);
    if (!bytes.ok()) return bytes.status();
    input.content = *std::move(bytes);
  }
  const absl::StatusOr<ModelFile> file = input.Read();
  if (file.ok()) return ListFile(*file, file->form);
  const absl::StatusOr<SharedBytes> bytes = input.content ? *input.content : ReadFile(input.path);
  if (!bytes.ok()) return file.status();
  const absl::StatusOr<SharedBytes> text = PlainText(*bytes);
  if (!text.ok() || !IsGoldenText(text->view)) return file.status();
  absl::StatusOr<Listing> listing = ParseGolden(text->view);
  if (!listing.ok()) return CannotRead(input.path, listing.status().message());
  return listing;
}

void DiffFlags::Define(Flags& flags) {
  flags.Number("--tolerance", tolerance,
               "Allow the elements of float tensors to differ by this much. The default is 0.");
  flags.Switch("--all", all, "List every difference, however many there are.");
  inputs.Define(flags, "a model in any form, or a .golden listing");
}

absl::StatusOr<Diff> DiffFlags::Run() const {
  if (absl::Status status = inputs.Check(); !status.ok()) return status;
  const absl::StatusOr<Listing> before = ReadListing(inputs.first);
  if (!before.ok()) return before.status();
  const absl::StatusOr<Listing> after = ReadListing(inputs.second());
  if (!after.ok()) return after.status();
  return DiffListings(*before, *after, tolerance.value_or(0));
}

void NoteHashedTensors(const Diff& diff, std::optional<double> tolerance) {
  if (diff.hashed == 0 || tolerance.value_or(0) == 0) return;
  PrintNotes(
      {"a .golden listing has only the hash of a large tensor, so --tolerance cannot apply to it. "
       "A .pb golden has the values."});
}

std::function<ExitCode()> DefineDiff(Flags& flags) {
  auto values = std::make_shared<DiffFlags>();
  auto format = std::make_shared<std::string>();
  values->Define(flags);
  flags.Choice("--format", *format, {"text", "json"}, "The default is text.");
  flags.Examples(
      "  grapnel diff before.pb after.pb\n"
      "  grapnel diff model.golden model.pb --tolerance 1e-6 --format json");
  return [values, format] {
    const absl::StatusOr<Diff> diff = values->Run();
    if (!diff.ok()) return Fail(diff.status());
    if (*format == "json") {
      PrintResult(DiffAsJson(*diff));
    } else if (!diff->equal() || !IsQuiet()) {
      PrintResult(DiffAsText(*diff, values->all));
    }
    NoteHashedTensors(*diff, values->tolerance);
    return diff->equal() ? kExitSuccess : kExitFinding;
  };
}

}  // namespace grapnel
