#include "cli/input_flags.h"

#include <string>
#include <utility>

#include <absl/strings/str_cat.h>

#include "analysis/suggest.h"
#include "analysis/wording.h"

namespace grapnel {
namespace {

absl::Status CheckName(absl::string_view flag, const std::string& text, const Graph& graph) {
  const TensorName name = TensorName::Parse(text);
  const Node node = graph.Find(name.node);
  if (!node) return NoSuchNode(flag, text, graph);
  if (name.has_port && node.num_outputs() >= 0 && name.port >= node.num_outputs()) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " ", text, ": ", Mention(node), " has ",
                                                   Counted(node.num_outputs(), "output")));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status NoSuchNode(absl::string_view flag, absl::string_view value, const Graph& graph) {
  return absl::InvalidArgumentError(absl::StrCat(flag, " ", value, ": the graph has no such node.",
                                                 Suggest(TensorName::Parse(value).node, graph)));
}

void InputFlags::Define(Flags& flags) {
  flags.Positional("IN", path, "A GraphDef, a MetaGraph, a SavedModel's folder or an event file.");
  DefineChoices(flags);
}

void InputFlags::DefineChoices(Flags& flags) {
  flags.List("--tags", "A,B", tags, "Which MetaGraph of a SavedModel to use.", true);
  flags.List("--signature", "NAME", read.signatures, "Use only this signature. May be repeated.",
             true);
}

void InputFlags::DefineInterface(Flags& flags) {
  flags.List("--fetch", "T", fetches, "An output, as node or node:port. May be repeated.", true);
  flags.List("--feed", "T", feeds, "A tensor that is fed. May be repeated.", true);
}

absl::StatusOr<ModelFile> InputFlags::Read() const {
  ReadOptions options = read;
  if (!tags.empty()) options.tags = tags;
  for (const std::string& text : fetches) options.fetches.push_back(TensorName::Parse(text));
  for (const std::string& text : feeds) options.feeds.push_back(TensorName::Parse(text));
  absl::StatusOr<ModelFile> file =
      content ? DecodeModel(*content, path, options) : ReadModel(path, options);
  if (!file.ok()) return file;
  const Graph& graph = file->model->main();
  absl::Status status;
  for (const std::string& text : fetches) status.Update(CheckName("--fetch", text, graph));
  for (const std::string& text : feeds) status.Update(CheckName("--feed", text, graph));
  if (!status.ok()) return status;
  return file;
}

void PairFlags::Define(Flags& flags, const std::string& what) {
  flags.Positional("A", first.path, absl::StrCat("The first: ", what, "."));
  flags.Positional("B", second_path, "The second.");
  first.DefineChoices(flags);
  first.read.any_form = true;
}

absl::Status PairFlags::Check() const {
  if (first.path != "-" || second_path != "-") return absl::OkStatus();
  return absl::InvalidArgumentError("only one of the two models can come from standard input");
}

InputFlags PairFlags::second() const {
  InputFlags input = first;
  input.path = second_path;
  input.content = second_content;
  return input;
}

}  // namespace grapnel
