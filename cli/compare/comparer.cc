#include "cli/compare/comparer.h"

#include <filesystem>
#include <map>
#include <system_error>
#include <utility>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "cli/child_process.h"
#include "cli/compare/ends.h"
#include "cli/terminal.h"
#include "formats/checkpoint.h"
#include "formats/file_io.h"
#include "formats/meta_graph.h"
#include "formats/saved_model.h"
#include "graph_view/codec.h"
#include "optimizers/parse_value.h"
#include "proto/wire.h"
#include "report/json.h"

namespace grapnel {

// The Python files of this folder, compiled in.
absl::string_view EmbeddedRunModels();
absl::string_view EmbeddedLoading();
absl::string_view EmbeddedFeeding();
absl::string_view EmbeddedRespell();

namespace {

constexpr absl::string_view kHowToInstall =
    "Comparing needs Python with TensorFlow: run 'python3 -m pip install tensorflow', or name a "
    "Python that has it with --python.";

// In hex, since a path need not be UTF-8.
std::string PathText(const std::string& path) { return absl::BytesToHexString(path); }

absl::StatusOr<Json> InputAsJson(const std::string& name, const InputEnd& input) {
  Json json = {{"name", name},
               {"dtype", static_cast<int>(input.type)},
               {"shape", ShapeAsJson(input.shape)},
               {"optional", input.is_optional}};
  if (!input.value) return json;
  const absl::StatusOr<Tensor> value = ParseValue(*input.value, input.type, input.shape);
  if (!value.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("--set ", name, ": ", value.status().message()));
  }
  WireWriter writer;
  EncodeTensor(*value, writer);
  json["value"] = absl::BytesToHexString(writer.ToString());
  return json;
}

std::optional<double> NumberOrNothing(const Json& json) {
  return json.is_number() ? std::optional(json.get<double>()) : std::nullopt;
}

Comparison ComparisonFrom(const Json& json) {
  Comparison comparison{.tensorflow = json.at("tensorflow"), .notes = json.at("notes")};
  for (const Json& output : json.at("outputs")) {
    comparison.outputs.push_back(
        {output.at("name"), output.at("run"), NumberOrNothing(output.at("max_error")),
         NumberOrNothing(output.at("relative_error")), output.at("tolerance"), output.at("problem"),
         output.at("agrees")});
  }
  for (const Json& seconds : json.at("seconds")) comparison.seconds.push_back(seconds);
  return comparison;
}

FileForm FormToRun(const ModelFile& file, FileForm form) {
  const bool has_folder = file.saved_model && !file.saved_model->folder.empty();
  return form == FileForm::kSavedModel && !has_folder ? FileForm::kMetaGraph : form;
}

// TensorFlow reads the user's own file where it can, so that the check does not rest on our reader.
// Empty if it cannot.
std::string UsersPath(const ModelFile& file, FileForm form) {
  if (form == FileForm::kSavedModel) return file.saved_model->folder;
  std::error_code error;
  const bool can_read = form == FileForm::kGraphDef && absl::EndsWith(file.path, ".pb") &&
                        std::filesystem::is_regular_file(file.path, error);
  return can_read ? file.path : "";
}

std::string ScratchName(const std::string& stem, FileForm form) {
  if (form == FileForm::kSavedModel) return stem;
  return stem + (form == FileForm::kMetaGraph ? ".meta" : ".pb");
}

// A model's entry in the plan, without its path.
Json Describe(const ModelFile& file, FileForm form) {
  return {{"form", form == FileForm::kSavedModel  ? "saved_model"
                   : form == FileForm::kMetaGraph ? "meta_graph"
                                                  : "graph"},
          {"tags", file.meta ? file.meta->tags : std::vector<std::string>()},
          {"names", Json::object()},
          {"permutations", Json::object()}};
}

}  // namespace

void CompareFlags::Define(Flags& flags) {
  flags.Text("--inputs", "FILE.npz", inputs,
             "Values for the inputs, by name, in place of random ones.");
  flags.Count("--seed", seed, "The seed of the random inputs. The default is 0.");
  flags.Text("--python", "PATH", python, "A Python that has TensorFlow. The default is python3.");
  flags.Switch("--time", time, "Also measure the latency of each model.");
}

class Comparer::Plan {
 public:
  Plan(OptimizeOptions options, CompareFlags flags)
      : options_(std::move(options)), flags_(std::move(flags)) {}

  absl::Status AddFirst(const ModelFile& file) {
    ends_ = EndsOf(file, file.interface, options_);
    if (ends_.outputs.empty()) {
      return absl::InvalidArgumentError(
          "the graph has no node that looks like an output. Name the outputs with --fetch.");
    }
    const FileForm form = FormToRun(file, file.form);
    first_ = Describe(file, form);
    first_path_ = UsersPath(file, form);
    if (!first_path_.empty()) return absl::OkStatus();
    WireWriter writer;
    if (absl::Status status = EncodeModel(file, form, "$TMPDIR", writer); !status.ok()) {
      return status;
    }
    first_name_ = ScratchName("first", form);
    first_bytes_ = writer.ToString();
    return absl::OkStatus();
  }

  absl::StatusOr<Comparison> Run(const ModelFile& file, FileForm form,
                                 const OptimizeResult* result) {
    form = FormToRun(file, form);
    Json second = DescribeSecond(file, form, result);
    const absl::StatusOr<ScratchFolder> folder = ScratchFolder::Create();
    if (!folder.ok()) return folder.status();
    std::string first_path = first_path_;
    if (first_path.empty()) {
      first_path = *folder / first_name_;
      const std::string bytes = std::move(first_bytes_);  // Freed before TensorFlow starts.
      if (absl::Status status = WriteFile(first_path, {bytes}); !status.ok()) return status;
    }
    std::string path = result == nullptr ? UsersPath(file, form) : "";
    if (path.empty()) {
      path = *folder / ScratchName("second", form);
      if (const absl::StatusOr<int64_t> size = WriteModel(file, path); !size.ok()) {
        return size.status();
      }
    }
    first_["path"] = PathText(first_path);
    second["path"] = PathText(path);
    const absl::Status written = WritePlan(Json::array({first_, second}), *folder);
    return written.ok() ? RunPlan(*folder) : written;
  }

 private:
  Json DescribeSecond(const ModelFile& file, FileForm form, const OptimizeResult* result) {
    const std::map<std::string, std::string> names = NamesInSecond(ends_, file);
    Json second = Describe(file, form);
    second["names"] = names;
    if (result == nullptr) {
      MeetEnds(file, names, options_, ends_);
      return second;
    }
    for (const LayoutFindings::Reordered& reordered : result->layout.interface) {
      second["permutations"][FullName(TensorName::Parse(reordered.tensor))] =
          ShapeAsJson(Shape(reordered.permutation));
    }
    return second;
  }

  absl::StatusOr<Comparison> RunPlan(const ScratchFolder& folder) const {
    ShowProgress("running both models in TensorFlow", /*is_slow=*/true);
    const absl::StatusOr<ChildExit> child = RunChild(
        {flags_.python, folder / "run_models.py", folder / "plan.json", folder / "result.json"},
        folder);
    if (!child.ok()) {
      return absl::NotFoundError(absl::StrCat(child.status().message(), ". ", kHowToInstall));
    }
    const absl::StatusOr<SharedBytes> bytes = ReadFile(folder / "result.json");
    const Json result =
        bytes.ok() ? Json::parse(bytes->view.begin(), bytes->view.end(), nullptr, false) : Json();
    if (!result.is_object()) {
      return absl::InternalError(absl::StrCat("'", flags_.python, "' ", child->description,
                                              child->succeeded ? ". " : "",
                                              child->succeeded ? kHowToInstall : ""));
    }
    if (result.contains("import_error")) {
      return absl::NotFoundError(absl::StrCat("'", flags_.python, "' cannot import TensorFlow (",
                                              result.value("import_error", ""), "). ",
                                              kHowToInstall));
    }
    if (result.contains("error")) return absl::InvalidArgumentError(result.value("error", ""));
    return ComparisonFrom(result);
  }

  absl::Status WritePlan(const Json& models, const ScratchFolder& folder) const {
    Json plan = {{"models", models},
                 {"inputs", Json::array()},
                 {"outputs", ends_.outputs},
                 {"npz", PathText(flags_.inputs)},
                 {"checkpoint", ""},
                 {"seed", flags_.seed.value_or(0)},
                 {"tolerance", flags_.tolerance ? Json(*flags_.tolerance) : Json()},
                 {"time", flags_.time}};
    for (const auto& [name, input] : ends_.inputs) {
      absl::StatusOr<Json> json = InputAsJson(name, input);
      if (!json.ok()) return json.status();
      plan["inputs"].push_back(*std::move(json));
    }
    if (!flags_.checkpoint.empty()) {
      const absl::StatusOr<std::string> prefix = FindCheckpoint(flags_.checkpoint);
      if (!prefix.ok()) return prefix.status();
      plan["checkpoint"] = PathText(*prefix);
    }
    absl::Status status = WriteFile(folder / "plan.json", {JsonText(plan)});
    status.Update(WriteFile(folder / "run_models.py", {EmbeddedRunModels()}));
    status.Update(WriteFile(folder / "loading.py", {EmbeddedLoading()}));
    status.Update(WriteFile(folder / "feeding.py", {EmbeddedFeeding()}));
    status.Update(WriteFile(folder / "respell.py", {EmbeddedRespell()}));
    return status;
  }

  OptimizeOptions options_;
  CompareFlags flags_;
  Ends ends_;
  Json first_;
  // Without a path, the first model waits in memory, so that no file outlives a stopped pass.
  std::string first_path_;
  std::string first_name_;
  std::string first_bytes_;
};

Comparer::Comparer(std::unique_ptr<Plan> plan) : plan_(std::move(plan)) {}
Comparer::Comparer(Comparer&&) noexcept = default;
Comparer::~Comparer() = default;

absl::StatusOr<Comparer> Comparer::Create(const ModelFile& first, const OptimizeOptions& options,
                                          const CompareFlags& flags) {
  if (absl::Status status = CheckBoundNames(first.model->main(), options); !status.ok()) {
    return status;
  }
  auto plan = std::make_unique<Plan>(options, flags);
  if (absl::Status status = plan->AddFirst(first); !status.ok()) return status;
  return Comparer(std::move(plan));
}

absl::StatusOr<Comparison> Comparer::Run(const ModelFile& second) {
  return plan_->Run(second, second.form, nullptr);
}

absl::StatusOr<Comparison> Comparer::Run(const ModelFile& second, FileForm form,
                                         const OptimizeResult& result) {
  return plan_->Run(second, form, &result);
}

}  // namespace grapnel
