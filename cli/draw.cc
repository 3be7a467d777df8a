#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "analysis/suggest.h"
#include "cli/child_process.h"
#include "cli/commands.h"
#include "cli/input_flags.h"
#include "cli/terminal.h"
#include "formats/file_io.h"
#include "formats/saved_model.h"
#include "report/drawing/picture.h"

namespace grapnel {
namespace {

// Past these, Graphviz takes many minutes.
constexpr size_t kMaxSvgBoxes = 2500;
constexpr size_t kMaxSvgArrows = 6000;
constexpr int kGraphvizSeconds = 60;

struct DrawFlags {
  InputFlags input;
  std::string output;
  std::string format;
  std::string around;
  std::string function;
  std::optional<int64_t> radius;
  PictureOptions options;
};

absl::StatusOr<bool> WantsSvg(const DrawFlags& flags) {
  if (!flags.format.empty()) return flags.format == "svg";
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(flags.output).extension().string());
  if (extension == ".svg") return true;
  if (extension == ".dot" || extension == ".gv" || extension.empty()) return false;
  return CannotWrite(flags.output, "its name must end in .dot or .svg");
}

absl::StatusOr<PictureOptions> OptionsFor(const DrawFlags& flags, const Model& model) {
  PictureOptions options = flags.options;
  options.radius = flags.radius.value_or(options.radius);
  if (flags.radius && flags.around.empty()) {
    return absl::InvalidArgumentError("--radius needs --around");
  }
  if (!flags.function.empty()) {
    options.only = model.FindFunction(flags.function);
    if (options.only == nullptr) {
      std::vector<absl::string_view> names;
      for (const Graph* function : model.functions()) names.push_back(function->name());
      return absl::InvalidArgumentError(absl::StrCat("--function ", flags.function,
                                                     ": there is no such function.",
                                                     Suggest(flags.function, names)));
    }
  }
  for (std::string& scope : options.expanded) scope = std::string(absl::StripSuffix(scope, "/"));
  if (flags.around.empty()) return options;
  const Graph& graph = options.only != nullptr ? *options.only : model.main();
  options.centre = graph.Find(flags.around);
  if (!options.centre) options.centre = TensorName::Parse(flags.around).In(graph).node;
  if (options.centre) return options;
  return NoSuchNode("--around", flags.around, graph);
}

// `path` is for the messages.
absl::StatusOr<SharedBytes> AsSvg(const Picture& picture, const std::string& path) {
  if (picture.boxes.size() > kMaxSvgBoxes || picture.arrows.size() > kMaxSvgArrows) {
    return CannotWrite(
        path, absl::StrCat(picture.boxes.size(), " boxes and ", picture.arrows.size(),
                           " arrows are too many to lay out. Use --around NODE, --function or a "
                           "smaller --depth, or write a .dot file."));
  }
  const absl::StatusOr<ScratchFolder> folder = ScratchFolder::Create();
  if (!folder.ok()) return folder.status();
  if (absl::Status status = WriteFile(*folder / "in.dot", {AsDot(picture)}); !status.ok()) {
    return status;
  }
  ShowProgress("running Graphviz", /*is_slow=*/true);
  const absl::StatusOr<ChildExit> dot = RunChild(
      {"dot", "-Tsvg", "-o", *folder / "out.svg", *folder / "in.dot"}, *folder, kGraphvizSeconds);
  if (!dot.ok()) {
    return absl::NotFoundError(absl::StrCat(
        dot.status().message(),
        ". SVG needs Graphviz: run 'apt-get install graphviz', or write a .dot file."));
  }
  if (!dot->succeeded)
    return CannotWrite(path, "Graphviz " + dot->description + ". --around NODE draws less.");
  ClearProgress();
  return ReadFile(*folder / "out.svg");
}

absl::Status WriteSvg(const Picture& picture, const std::string& path) {
  const absl::StatusOr<SharedBytes> svg = AsSvg(picture, path);
  return svg.ok() ? WriteFile(path, {svg->view}) : svg.status();
}

absl::Status Draw(const DrawFlags& flags) {
  const absl::StatusOr<bool> as_svg = WantsSvg(flags);
  if (!as_svg.ok()) return as_svg.status();
  if (absl::Status status = CheckWritable(flags.output); !status.ok()) return status;
  if (flags.output != "-" && IsPartOfModel(flags.output, flags.input.path)) {
    return CannotWrite(flags.output, "the picture would replace the model");
  }
  const absl::StatusOr<ModelFile> file = flags.input.Read();
  if (!file.ok()) return file.status();
  const absl::StatusOr<PictureOptions> options = OptionsFor(flags, *file->model);
  if (!options.ok()) return options.status();
  const Picture picture = PictureOf(*file->model, file->interface, *options);
  if (picture.collapsed_below && !options->depth) {
    PrintNotes({absl::StrCat("scopes are collapsed at --depth ", *picture.collapsed_below,
                             ". --expand SCOPE opens one, and --around NODE shows a part.")});
  }
  return *as_svg ? WriteSvg(picture, flags.output) : WriteFile(flags.output, {AsDot(picture)});
}

}  // namespace

std::function<ExitCode()> DefineDraw(Flags& flags) {
  auto values = std::make_shared<DrawFlags>();
  values->input.Define(flags);
  flags.Text("-o,--output", "OUT", values->output,
             "Where to write: a .dot file, or a .svg file through Graphviz.", true);
  flags.Choice("--format", values->format, {"dot", "svg"},
               "The default follows the name, or is dot.");
  flags.Text("--around", "NODE", values->around, "Draw only the neighbourhood of this node.");
  flags.Count("--radius", values->radius, "How many edges --around follows. The default is 3.");
  flags.Count("--depth", values->options.depth,
              "Draw each scope of this depth as one box; 0 for none. The default suits the size.");
  flags.List("--expand", "SCOPE", values->options.expanded,
             "Draw every node of this scope. May be repeated.");
  flags.Text("--function", "NAME", values->function, "Draw only this function.");
  flags.Examples(
      "  grapnel draw model.pb -o model.svg\n"
      "  grapnel draw model.pb -o part.svg --around block3/conv/Conv2D --radius 2");
  return [values] {
    const absl::Status status = Draw(*values);
    return status.ok() ? kExitSuccess : Fail(status);
  };
}

}  // namespace grapnel
