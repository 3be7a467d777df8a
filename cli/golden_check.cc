#include "cli/golden_check.h"

#include <filesystem>
#include <system_error>

#include <absl/strings/match.h>

#include "analysis/diff/golden.h"
#include "cli/diff.h"
#include "cli/input_flags.h"
#include "formats/file_io.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<Listing> ListOutput(const ModelFile& file, const InputFlags& input) {
  const absl::StatusOr<FileForm> form = OutputForm(file, input.read.output);
  if (!form.ok()) return form.status();
  return ListFile(file, *form);
}

}  // namespace

std::string GoldenCheck::StandInOutput() const {
  std::error_code error;
  const bool is_folder =
      fs::is_directory(path, error) || (update && path != "-" && !fs::path(path).has_extension());
  return is_folder || absl::EndsWithIgnoreCase(path, ".meta") ? path : "graph.pb";
}

absl::Status GoldenCheck::Prepare(const ModelFile& file) const {
  if (update) {
    if (path == "-") return CannotWrite(path, "--update needs a file");
    return IsGoldenName(path) ? CheckWritable(path) : CheckOutputPath(file, path);
  }
  std::error_code error;
  if (path == "-" || fs::exists(path, error)) return absl::OkStatus();
  return CannotRead(path, "there is no such golden. --update makes it.");
}

absl::StatusOr<Diff> GoldenCheck::Compare(const ModelFile& file, const InputFlags& input,
                                          std::optional<double> tolerance) const {
  const absl::StatusOr<Listing> expected =
      ReadListing({.path = path, .read = {.any_form = true}, .tags = input.tags});
  if (!expected.ok()) return expected.status();
  const absl::StatusOr<Listing> actual = ListOutput(file, input);
  if (!actual.ok()) return actual.status();
  return DiffListings(*expected, *actual, tolerance.value_or(0));
}

absl::Status GoldenCheck::Write(const ModelFile& file, const InputFlags& input) const {
  if (!IsGoldenName(path)) return WriteModel(file, path).status();
  const absl::StatusOr<Listing> listing = ListOutput(file, input);
  return listing.ok() ? WriteFile(path, {GoldenText(*listing)}) : listing.status();
}

}  // namespace grapnel
