#include <filesystem>
#include <iostream>
#include <memory>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "analysis/overview.h"
#include "analysis/shapes.h"
#include "analysis/statistics.h"
#include "analysis/summaries.h"
#include "cli/commands.h"
#include "cli/input_flags.h"
#include "formats/event_file.h"
#include "formats/roots.h"
#include "report/json.h"
#include "report/overview.h"
#include "report/shapes.h"
#include "report/signatures.h"
#include "report/statistics.h"
#include "report/summaries.h"

namespace grapnel {
namespace {

struct InspectFlags {
  InputFlags input;
  std::string format = "text";
  bool shapes = false;
  bool summaries = false;
  bool stats = false;

  bool asks_for_a_listing() const { return shapes || summaries || stats; }
};

Overview OverviewFor(const InspectFlags& flags, const ModelFile& file, Shapes& shapes) {
  std::set<std::string> hidden = FileNameInputs(file);
  for (const std::string& feed : flags.input.feeds) hidden.erase(TensorName::Parse(feed).node);
  Overview overview = OverviewOf(*file.model, file.interface, shapes);
  std::erase_if(overview.inputs, [&](const Overview::End& input) {
    return hidden.contains(TensorName::Parse(input.name).node);
  });
  return overview;
}

// A listing that was asked for takes the overview's place.
std::string AsText(const InspectFlags& flags, const ModelFile& file, Shapes& shapes) {
  std::string text;
  if (!flags.asks_for_a_listing()) {
    text += SignaturesAsText(file);
    text += OverviewAsText(OverviewFor(flags, file, shapes));
  }
  if (flags.shapes) text += ShapesAsText(*file.model, shapes);
  if (flags.summaries) text += SummariesAsText(ListSummaries(*file.model, file.interface, shapes));
  if (flags.stats) text += StatisticsAsText(ConstantStatistics(*file.model));
  return text;
}

Json AsJson(const InspectFlags& flags, const ModelFile& file, Shapes& shapes) {
  Json json = OverviewAsJson(OverviewFor(flags, file, shapes));
  AddSignaturesToJson(file, json);
  if (flags.shapes) AddShapesToJson(*file.model, shapes, json);
  if (flags.summaries) {
    json["summaries"] = SummariesAsJson(ListSummaries(*file.model, file.interface, shapes));
  }
  if (flags.stats) json["stats"] = StatisticsAsJson(ConstantStatistics(*file.model));
  return json;
}

bool CanBeReadTwice(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) ||
         std::filesystem::is_directory(path, error);
}

ExitCode InspectDump(const InspectFlags& flags, const std::vector<DebugTensor>& dump) {
  const std::vector<NamedStatistics> statistics = DumpStatistics(dump);
  std::cout << (flags.format == "json" ? JsonText({{"stats", StatisticsAsJson(statistics)}})
                                       : StatisticsAsText(statistics));
  return kExitSuccess;
}

ExitCode RunInspect(const InspectFlags& flags) {
  if (flags.stats && CanBeReadTwice(flags.input.path)) {
    const absl::StatusOr<std::vector<DebugTensor>> dump = ReadDebugTensors(flags.input.path);
    if (!dump.ok()) return Fail(dump.status());
    if (!dump->empty()) return InspectDump(flags, *dump);
  }
  // The overview is how a user learns the tags, so it does not ask for them.
  InputFlags input = flags.input;
  input.read.any_meta_graph = !flags.asks_for_a_listing() && input.read.signatures.empty();
  const absl::StatusOr<ModelFile> file = input.Read();
  if (!file.ok() && !flags.asks_for_a_listing() && CanBeReadTwice(input.path)) {
    // A dump has no other overview than its statistics.
    const absl::StatusOr<std::vector<DebugTensor>> dump = ReadDebugTensors(input.path);
    if (dump.ok() && !dump->empty()) return InspectDump(flags, *dump);
  }
  if (!file.ok()) return Fail(file.status());
  Shapes shapes(*file->model, file->interface);
  std::cout << (flags.format == "json" ? JsonText(AsJson(flags, *file, shapes))
                                       : AsText(flags, *file, shapes));
  return kExitSuccess;
}

}  // namespace

std::function<ExitCode()> DefineInspect(Flags& flags) {
  auto values = std::make_shared<InspectFlags>();
  values->input.Define(flags);
  values->input.DefineInterface(flags);
  flags.Switch("--shapes", values->shapes, "List the type and shape of every tensor.");
  flags.Switch("--summaries", values->summaries, "List the summaries, and when each is live.");
  flags.Switch("--stats", values->stats,
               "Give statistics of each constant, or of the tensors in a tfdbg file or folder.");
  flags.Choice("--format", values->format, {"text", "json"}, "The form of the output.");
  flags.Examples(
      "  grapnel inspect model.pb\n"
      "  grapnel inspect model.pb --shapes --format json");
  return [values] { return RunInspect(*values); };
}

}  // namespace grapnel
