#include "formats/saved_model.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "formats/checkpoint.h"
#include "formats/fields.h"
#include "formats/file_io.h"
#include "formats/folder_io.h"
#include "formats/meta_graph.h"
#include "formats/other_files.h"
#include "formats/paths.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;

constexpr char kBinaryFile[] = "saved_model.pb";
constexpr char kTextFile[] = "saved_model.pbtxt";
constexpr char kFingerprintFile[] = "fingerprint.pb";
constexpr char kVariablesFolder[] = "variables";

// What a user who named this folder may have meant.
std::vector<std::string> ModelsIn(const std::string& folder) {
  std::vector<std::string> models;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    if (path.extension() == ".pb" || path.extension() == ".pbtxt" || path.extension() == ".meta" ||
        absl::StrContains(path.filename().string(), "tfevents") ||
        fs::exists(path / kBinaryFile, ignored)) {
      models.push_back(path);
    }
  }
  std::sort(models.begin(), models.end());
  models.resize(std::min<size_t>(models.size(), 5));
  return models;
}

absl::Status WriteVariables(const SavedModel::Variables& variables, const fs::path& folder,
                            Durability durability) {
  std::error_code error;
  fs::create_directory(folder / kVariablesFolder, error);
  if (error) return CannotWrite((folder / kVariablesFolder).string(), error.message());
  if (variables.keys.empty()) return absl::OkStatus();
  return variables.checkpoint->WriteSubset(variables.keys, folder / kVariablesFolder / "variables",
                                           durability);
}

}  // namespace

std::string SavedModel::checkpoint_prefix() const {
  return fs::path(folder) / kVariablesFolder / "variables";
}

absl::StatusOr<std::string> FindSavedModelFile(const std::string& folder) {
  for (const char* name : {kBinaryFile, kTextFile}) {
    const fs::path file = fs::path(folder) / name;
    std::error_code error;
    if (fs::exists(file, error)) return file.string();
  }
  const std::vector<std::string> models = ModelsIn(folder);
  return CannotRead(
      folder, absl::StrCat("it is a folder without a saved_model.pb. ",
                           models.empty() ? std::string(kWhatGrapnelReads)
                                          : "Name a model in it: " + absl::StrJoin(models, ", ")));
}

bool IsSavedModelFileName(const std::string& path) {
  const fs::path name = fs::path(path).filename();
  return name == kBinaryFile || name == kTextFile;
}

bool IsPartOfModel(const std::string& path, const std::string& model) {
  if (model.empty()) return false;
  const fs::path folder =
      IsSavedModelFileName(model) ? fs::path(model).parent_path() : fs::path(model);
  for (const char* part : {kBinaryFile, kTextFile, kVariablesFolder, "assets"}) {
    if (LiesWithin(path, folder / part)) return true;
  }
  return RealPath(path) == RealPath(model);
}

absl::StatusOr<SavedModel> DecodeSavedModel(absl::string_view message,
                                            const std::optional<std::vector<std::string>>& tags) {
  SavedModel saved;
  saved.message = message;
  saved.meta_graphs = BytesFields(message, 2);
  if (saved.meta_graphs.empty()) return absl::InvalidArgumentError("it has no MetaGraph");

  std::set<std::string> wanted;
  if (tags) wanted.insert(tags->begin(), tags->end());
  wanted.erase("");
  std::vector<size_t> matches;
  std::vector<std::string> choices;
  for (size_t i = 0; i < saved.meta_graphs.size(); ++i) {
    const std::vector<std::string> listed = TagsOf(saved.meta_graphs[i]);
    const std::set<std::string> own(listed.begin(), listed.end());
    choices.push_back(absl::StrCat("--tags '", absl::StrJoin(own, ","), "'"));
    if (tags && own == wanted) {
      matches = {i};
      break;
    }
    if (std::includes(own.begin(), own.end(), wanted.begin(), wanted.end())) matches.push_back(i);
  }
  if (matches.size() != 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it has ", matches.empty() ? "no MetaGraph" : absl::StrCat(matches.size(), " MetaGraphs"),
        tags ? absl::StrCat(" tagged '", absl::StrJoin(wanted, ","), "'") : "", ". Choose with ",
        absl::StrJoin(choices, " or "), "."));
  }
  saved.chosen = matches.front();
  return saved;
}

void EncodeSavedModel(const SavedModel& saved, const MetaGraph& meta, const Model& model,
                      WireWriter& writer) {
  size_t index = 0;
  WireReader reader(saved.message);
  for (WireField field; reader.Next(field);) {
    if (field.IsBytes(2) && index++ == saved.chosen) {
      const WireWriter::Scope meta_graph = writer.Begin(2);
      EncodeMetaGraph(meta, model, writer);
      writer.End(meta_graph);
    } else {
      writer.SharedRaw(field.whole);
    }
  }
}

absl::Status CheckSavedModelPath(const SavedModel& saved, const std::string& path) {
  const fs::path target = RealPath(path);
  const bool in_place = target == RealPath(saved.folder);
  std::error_code error;
  if (!fs::is_directory(target.parent_path(), error)) {
    return CannotWrite(path, "the folder above it does not exist");
  }
  const std::string denied = std::make_error_code(std::errc::permission_denied).message();
  if (access((in_place ? target : target.parent_path()).c_str(), W_OK) != 0) {
    return CannotWrite(path, denied);
  }
  if (in_place || !fs::exists(target, error)) return absl::OkStatus();
  if (!fs::is_directory(target, error)) return CannotWrite(path, "it is a file, not a folder");
  if (LiesWithin(saved.folder, target)) return CannotWrite(path, "it holds the input");
  if (access(target.c_str(), W_OK) != 0) return CannotWrite(path, denied);
  if (!fs::is_empty(target, error) && !FindSavedModelFile(target).ok()) {
    return CannotWrite(path,
                       "it holds files and is not a SavedModel, so Grapnel will not replace it. "
                       "Name a new or empty folder.");
  }
  if (const fs::path link = FindLinkInto(saved.folder, target); !link.empty()) {
    return CannotWrite(path, absl::StrCat("the input's '", link.string(), "' links into it"));
  }
  return absl::OkStatus();
}

absl::Status WriteSavedModel(const SavedModel& saved, absl::Span<const absl::string_view> message,
                             const std::string& path) {
  const fs::path source = RealPath(saved.folder);
  const fs::path target = RealPath(path);
  const Durability durability = source == target ? Durability::kOnDisk : Durability::kCached;
  std::error_code error;
  if (source == target && !saved.variables && !fs::is_symlink(target / kBinaryFile, error)) {
    // Only one file changes, so the folder itself can stay.
    absl::Status status = WriteFile(fs::path(path) / kBinaryFile, message, durability);
    if (!status.ok()) return status;
    for (const char* stale : {kFingerprintFile, kTextFile}) fs::remove(target / stale, error);
    return absl::OkStatus();
  }

  auto is_left_out = [&](const fs::path& name) {
    // Keras' metadata describes the objects, which a frozen model no longer has.
    const bool is_thawed = name == kVariablesFolder || name == "keras_metadata.pb";
    return name == kBinaryFile || name == kTextFile || name == kFingerprintFile ||
           (saved.variables && is_thawed) || source / name == target;
  };
  return ReplaceFolder(path, [&](const fs::path& folder) {
    absl::Status status = CopyFolder(source, folder, is_left_out, durability);
    if (status.ok() && saved.variables) {
      status = WriteVariables(*saved.variables, folder, durability);
    }
    return status.ok() ? WriteFile(folder / kBinaryFile, message, durability) : status;
  });
}

}  // namespace grapnel
