#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "analysis/shapes.h"
#include "analysis/wording.h"
#include "cli/commands.h"
#include "cli/input_flags.h"
#include "cli/rewrite_flags.h"
#include "cli/terminal.h"
#include "device/calibration.h"
#include "device/gpu.h"
#include "device/node_work.h"
#include "device/target_file.h"
#include "device/timing.h"
#include "formats/file_io.h"
#include "formats/text_file.h"
#include "optimizers/layout/predict.h"
#include "optimizers/pipeline.h"
#include "report/diagnostics.h"
#include "report/escape.h"
#include "report/prediction.h"

namespace grapnel {
namespace {

struct CalibrateFlags {
  InputFlags input;
  BindingFlags bindings;
  std::string profile;
  bool list = false;
  bool validate = false;
  bool remeasure = false;
  bool no_tf32 = false;
};

// Of the graph as it is and as the passes leave it, since they fold batch norms and padding into
// convolutions. The model is left optimized, with its layout kept.
absl::StatusOr<std::vector<Work>> CollectWork(Model& model, Interface& interface) {
  std::vector<Work> works;
  AssumedSizes assumed;
  Shapes shapes(model, interface);
  for (const Graph* graph : model.graphs()) {
    for (const Node node : graph->nodes()) {
      if (std::optional<Work> work = WorkOf(node, shapes, assumed))
        works.push_back(*std::move(work));
    }
  }
  absl::StatusOr<OptimizeResult> result = Optimize(model, interface, {});
  if (!result.ok()) return result.status();
  interface = std::move(result->interface);
  const Prediction prediction =
      PredictLayout(model, interface, std::make_shared<Target>(*FindBuiltInEstimates("hopper")));
  works.insert(works.end(), prediction.works.begin(), prediction.works.end());
  if (assumed.was_needed || prediction.assumes_sizes) {
    PrintNotes({absl::StrCat("an unknown batch counts as ", assumed.batch, ", and other sizes as ",
                             assumed.spatial, ". --shape sets them.")});
  }
  return WorkToMeasure(works);
}

// Empty if there is none yet. Any other file is not ours to replace.
absl::StatusOr<std::optional<Profile>> ExistingProfile(const std::string& path) {
  if (path.empty() || OutputDescriptor(path)) {
    return absl::InvalidArgumentError("calibrate needs a file for its profile: -o profile.json");
  }
  if (absl::Status writable = CheckWritable(path); !writable.ok()) return writable;
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  const absl::StatusOr<SharedBytes> bytes = ReadTextFile(path);
  if (!bytes.ok()) return bytes.status();
  if (bytes->view.empty()) return std::nullopt;
  const absl::StatusOr<Target> target = ParseTarget(bytes->view);
  if (target.ok() && target->profile()) return target->profile();
  return absl::InvalidArgumentError(
      absl::StrCat("cannot add to ", Quoted(path), ": ",
                   target.ok() ? "it holds estimates, not a profile" : target.status().message()));
}

// The profile is saved after each measurement, so that an interrupted run loses nothing.
absl::Status MeasureAll(const CalibrateFlags& flags, Gpu& gpu, std::vector<Work> works,
                        Profile& profile) {
  auto save = [&] { return WriteFile(flags.profile, {ProfileText(profile)}, Durability::kOnDisk); };
  const size_t known = std::erase_if(works, [&](const Work& work) {
    return !flags.remeasure && profile.times.contains(work.Key());
  });
  auto show = [](const std::string& line) {
    if (!IsQuiet()) PrintMessage(line + "\n");
  };
  show("Measuring on " + Printable(profile.device.ToString()));
  size_t measured = 0;
  for (size_t i = 0; i < works.size(); ++i) {
    const absl::StatusOr<Measurement> measurement = Measure(gpu, works[i]);
    if (!measurement.ok()) {
      return absl::InternalError(
          absl::StrCat("the GPU failed on ", works[i].Key(), ": ", measurement.status().message()));
    }
    show(absl::StrCat("[", i + 1, "/", works.size(), "] ",
                      MeasurementAsText(works[i], *measurement)));
    if (!measurement->times) continue;
    profile.times[works[i].Key()] = *measurement->times;
    ++measured;
    if (absl::Status saved = save(); !saved.ok()) return saved;
  }
  if (absl::Status saved = measured == 0 ? save() : absl::OkStatus(); !saved.ok()) return saved;
  PrintResult(absl::StrCat("Measured ", Counted(measured, "shape"), " and skipped ",
                           works.size() - measured, "; the profile already had ", known, ".\n"));
  return absl::OkStatus();
}

absl::Status ValidateAll(Gpu& gpu, const Profile& profile, Model& model,
                         const Interface& interface) {
  const auto target = std::make_shared<Target>(*FindBuiltInEstimates(profile.fallback), profile);
  const Prediction prediction = PredictLayout(model, interface, target);
  std::vector<Validation> validations;
  for (const Prediction::Assignment& assignment : prediction.assignments) {
    validations.push_back(Validate(gpu, *target, prediction.works, assignment.steps));
    const absl::Status& status = validations.back().measured_microseconds.status();
    if (!status.ok() && !IsSkippable(status)) {
      return absl::InternalError(absl::StrCat("the GPU failed: ", status.message()));
    }
  }
  PrintResult(ValidationAsText(prediction, validations));
  return absl::OkStatus();
}

absl::Status Calibrate(const CalibrateFlags& flags, const std::vector<Work>& works, Model& model,
                       const Interface& interface) {
  const absl::StatusOr<std::optional<Profile>> existing = ExistingProfile(flags.profile);
  if (!existing.ok()) return existing.status();
  const absl::StatusOr<std::unique_ptr<Gpu>> opened = OpenGpu({.allow_tf32 = !flags.no_tf32});
  if (!opened.ok()) return opened.status();
  Gpu& gpu = **opened;
  Profile profile = existing->value_or(Profile::For(gpu.info()));
  if (const absl::Status same = profile.CheckDevice(gpu.info()); !same.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot add to ", Quoted(flags.profile), ": ", same.message()));
  }
  absl::Status status = MeasureAll(flags, gpu, works, profile);
  return status.ok() && flags.validate ? ValidateAll(gpu, profile, model, interface) : status;
}

ExitCode RunCalibrate(const CalibrateFlags& flags) {
  OptimizeOptions pruning{.passes = {{"prune"}}};
  if (const absl::Status status = flags.bindings.AddTo(pruning); !status.ok()) return Fail(status);
  absl::StatusOr<ModelFile> file = flags.input.Read();
  if (!file.ok()) return Fail(file.status());
  absl::StatusOr<OptimizeResult> pruned = Optimize(*file->model, file->interface, pruning);
  if (!pruned.ok()) return Fail(pruned.status());
  if (pruned->refused) {
    PrintMessage(DiagnosticsAsText(pruned->diagnostics));
    return kExitFinding;
  }
  const absl::StatusOr<std::vector<Work>> works = CollectWork(*file->model, pruned->interface);
  if (!works.ok()) return Fail(works.status());
  if (flags.list) {
    for (const Work& work : *works) PrintResult(work.Key() + "\n");
    return kExitSuccess;
  }
  const absl::Status status = Calibrate(flags, *works, *file->model, pruned->interface);
  return status.ok() ? kExitSuccess : Fail(status);
}

}  // namespace

std::function<ExitCode()> DefineCalibrate(Flags& flags) {
  auto values = std::make_shared<CalibrateFlags>();
  values->input.Define(flags);
  flags.Text("-o,--output", "PROFILE", values->profile, "The JSON file to create or to add to.");
  values->input.DefineInterface(flags);
  values->bindings.Define(flags, "Turn a tensor into a constant, as for optimize.",
                          "Fix the shape of an input, as for optimize.");
  flags.Switch("--validate", values->validate,
               "Also run the ops back to back, and compare that with the predictions.");
  flags.Switch("--remeasure", values->remeasure, "Also measure what the profile already has.");
  flags.Switch("--no-tf32", values->no_tf32, "For a TensorFlow in which TF32 is turned off.");
  flags.Switch("--list", values->list, "Only print the shapes. This needs no GPU.");
  flags.Examples(
      "  grapnel calibrate model.pb -o gpu.json --shape images=32,224,224,3 --validate\n"
      "  grapnel optimize model.pb -o fast.pb --shape images=32,224,224,3 --target gpu.json");
  return [values] { return RunCalibrate(*values); };
}

}  // namespace grapnel
