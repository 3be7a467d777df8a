#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "analysis/suggest.h"
#include "analysis/wording.h"
#include "cli/command.h"

namespace grapnel {
namespace {

absl::StatusOr<TensorName> Resolve(absl::string_view flag, const std::string& text,
                                   const Graph& graph) {
  const TensorName name = TensorName::Parse(text);
  const Node node = graph.Find(name.node);
  if (!node) {
    return absl::InvalidArgumentError(
        absl::StrCat(flag, " ", text, ": the graph has no such node.", Suggest(name.node, graph)));
  }
  if (name.has_port && node.num_outputs() >= 0 && name.port >= node.num_outputs()) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " ", text, ": ", Mention(node), " has ",
                                                   Counted(node.num_outputs(), "output")));
  }
  return name;
}

}  // namespace

void InputFlags::Define(Flags& flags) { flags.Positional("IN", path, "The model to read."); }

void InputFlags::DefineInterface(Flags& flags) {
  flags.List("--fetch", "T", fetches, "An output, as node or node:port. May be repeated.", true);
  flags.List("--feed", "T", feeds, "A tensor that is fed. May be repeated.", true);
}

absl::StatusOr<ModelFile> InputFlags::Read() const {
  absl::StatusOr<ModelFile> file = ReadModel(path, read);
  if (!file.ok()) return file;
  const Graph& graph = file->model->main();
  for (const std::string& text : fetches) {
    absl::StatusOr<TensorName> name = Resolve("--fetch", text, graph);
    if (!name.ok()) return name.status();
    file->interface.fetches.push_back(*std::move(name));
  }
  for (const std::string& text : feeds) {
    absl::StatusOr<TensorName> name = Resolve("--feed", text, graph);
    if (!name.ok()) return name.status();
    auto is_same = [&](const Feed& feed) { return feed.tensor.In(graph) == name->In(graph); };
    if (absl::c_none_of(file->interface.feeds, is_same)) file->interface.feeds.push_back({*name});
  }
  return file;
}

}  // namespace grapnel
