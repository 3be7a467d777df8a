#include <iostream>
#include <memory>
#include <string>

#include "analysis/overview.h"
#include "analysis/shapes.h"
#include "cli/commands.h"
#include "report/json.h"
#include "report/overview.h"
#include "report/shapes.h"

namespace grapnel {
namespace {

struct InspectFlags {
  InputFlags input;
  std::string format = "text";
  bool shapes = false;

  bool asks_for_a_listing() const { return shapes; }
};

// A listing that was asked for takes the overview's place.
std::string AsText(const InspectFlags& flags, const ModelFile& file, Shapes& shapes) {
  std::string text;
  if (!flags.asks_for_a_listing()) {
    text += OverviewAsText(OverviewOf(*file.model, file.interface, shapes));
  }
  if (flags.shapes) text += ShapesAsText(*file.model, shapes);
  return text;
}

Json AsJson(const InspectFlags& flags, const ModelFile& file, Shapes& shapes) {
  Json json = OverviewAsJson(OverviewOf(*file.model, file.interface, shapes));
  if (flags.shapes) AddShapesToJson(*file.model, shapes, json);
  return json;
}

ExitCode RunInspect(const InspectFlags& flags) {
  const absl::StatusOr<ModelFile> file = flags.input.Read();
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
  flags.Choice("--format", values->format, {"text", "json"}, "The form of the output.");
  flags.Examples(
      "  grapnel inspect model.pb\n"
      "  grapnel inspect model.pb --shapes --format json");
  return [values] { return RunInspect(*values); };
}

}  // namespace grapnel
