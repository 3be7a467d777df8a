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
  Plan(ScratchFolder folder, OptimizeOptions options, CompareFlags flags)
      : folder_(std::move(folder)), options_(std::move(options)), flags_(std::move(flags)) {}

  absl::Status AddFirst(const ModelFile& file) {
    ends_ = EndsOf(file, file.interface, options_);
    if (ends_.outputs.empty()) {
      return absl::InvalidArgumentError(
          "the graph has no node that looks like an output. Name the outputs with --fetch.");
    }
    return AddModel(file, file.form, /*is_changed=*/false);
  }

  absl::Status AddSecond(const ModelFile& file, FileForm form, const OptimizeResult* result) {
    const std::map<std::string, std::string> names = NamesInSecond(ends_, file);
    if (result == nullptr) MeetEnds(file, names, options_, ends_);
    if (absl::Status status = AddModel(file, form, result != nullptr); !status.ok()) return status;
    models_.back()["names"] = names;
    if (result == nullptr) return absl::OkStatus();
    for (const LayoutFindings::Reordered& reordered : result->layout.interface) {
      models_.back()["permutations"][FullName(TensorName::Parse(reordered.tensor))] =
          ShapeAsJson(Shape(reordered.permutation));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Comparison> Run() {
    if (absl::Status status = WriteFiles(); !status.ok()) return status;
    ShowProgress("running both models in TensorFlow", /*is_slow=*/true);
    const absl::StatusOr<ChildExit> child = RunChild(
        {flags_.python, folder_ / "run_models.py", folder_ / "plan.json", folder_ / "result.json"},
        folder_ / "log");
    if (!child.ok()) {
      return absl::NotFoundError(absl::StrCat(child.status().message(), ". ", kHowToInstall));
    }
    const absl::StatusOr<SharedBytes> bytes = ReadFile(folder_ / "result.json");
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

 private:
  // TensorFlow reads the user's own file where it can, so that the check does not rest on our
  // reader.
  absl::Status AddModel(const ModelFile& file, FileForm form, bool is_changed) {
    const bool has_folder = file.saved_model && !file.saved_model->folder.empty();
    if (form == FileForm::kSavedModel && !has_folder) form = FileForm::kMetaGraph;
    std::error_code error;
    std::string path = folder_ / absl::StrCat("model", models_.size());
    if (form != FileForm::kSavedModel) path += form == FileForm::kMetaGraph ? ".meta" : ".pb";
    if (!is_changed && form == FileForm::kSavedModel) {
      path = file.saved_model->folder;
    } else if (!is_changed && form == FileForm::kGraphDef && absl::EndsWith(file.path, ".pb") &&
               std::filesystem::is_regular_file(file.path, error)) {
      path = file.path;
    } else if (const absl::StatusOr<int64_t> written = WriteModel(file, path); !written.ok()) {
      return written.status();
    }
    models_.push_back({{"path", PathText(path)},
                       {"form", form == FileForm::kSavedModel  ? "saved_model"
                                : form == FileForm::kMetaGraph ? "meta_graph"
                                                               : "graph"},
                       {"tags", file.meta ? file.meta->tags : std::vector<std::string>()},
                       {"names", Json::object()},
                       {"permutations", Json::object()}});
    return absl::OkStatus();
  }

  absl::Status WriteFiles() const {
    Json plan = {{"models", models_},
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
    absl::Status status = WriteFile(folder_ / "plan.json", {JsonText(plan)});
    status.Update(WriteFile(folder_ / "run_models.py", {EmbeddedRunModels()}));
    status.Update(WriteFile(folder_ / "loading.py", {EmbeddedLoading()}));
    status.Update(WriteFile(folder_ / "feeding.py", {EmbeddedFeeding()}));
    status.Update(WriteFile(folder_ / "respell.py", {EmbeddedRespell()}));
    return status;
  }

  ScratchFolder folder_;
  OptimizeOptions options_;
  CompareFlags flags_;
  Ends ends_;
  Json models_ = Json::array();
};

Comparer::Comparer(std::unique_ptr<Plan> plan) : plan_(std::move(plan)) {}
Comparer::Comparer(Comparer&&) noexcept = default;
Comparer::~Comparer() = default;

absl::StatusOr<Comparer> Comparer::Create(const ModelFile& first, const OptimizeOptions& options,
                                          const CompareFlags& flags) {
  if (absl::Status status = CheckBoundNames(first.model->main(), options); !status.ok()) {
    return status;
  }
  absl::StatusOr<ScratchFolder> folder = ScratchFolder::Create();
  if (!folder.ok()) return folder.status();
  auto plan = std::make_unique<Plan>(*std::move(folder), options, flags);
  if (absl::Status status = plan->AddFirst(first); !status.ok()) return status;
  return Comparer(std::move(plan));
}

absl::StatusOr<Comparison> Comparer::Run(const ModelFile& second) {
  if (absl::Status status = plan_->AddSecond(second, second.form, nullptr); !status.ok()) {
    return status;
  }
  return plan_->Run();
}

absl::StatusOr<Comparison> Comparer::Run(const ModelFile& second, FileForm form,
                                         const OptimizeResult& result) {
  if (absl::Status status = plan_->AddSecond(second, form, &result); !status.ok()) return status;
  return plan_->Run();
}

}  // namespace grapnel
