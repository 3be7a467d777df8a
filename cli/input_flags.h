#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "cli/command.h"
#include "formats/model_file.h"

namespace grapnel {

// For a flag whose value names a node that the graph lacks. It suggests the nearest ones.
absl::Status NoSuchNode(absl::string_view flag, absl::string_view value, const Graph& graph);

// The model that a command reads, and the flags that say how.
struct InputFlags {
  std::string path;
  ReadOptions read;
  std::vector<std::string> tags;
  std::vector<std::string> fetches;
  std::vector<std::string> feeds;
  std::optional<SharedBytes> content;  // If set, `path` only names it.

  void Define(Flags& flags);
  void DefineChoices(Flags& flags);    // --tags and --signature, which Define includes.
  void DefineInterface(Flags& flags);  // --fetch and --feed.
  // The file's interface takes in the named fetches and feeds. A name that the graph lacks is an
  // error that suggests the nearest ones.
  absl::StatusOr<ModelFile> Read() const;
};

// Two models that are read with the same flags. A GraphDef passes over --tags and --signature,
// which are for the other model.
struct PairFlags {
  InputFlags first;
  std::string second_path;
  std::optional<SharedBytes> second_content;

  void Define(Flags& flags, const std::string& what);
  absl::Status Check() const;
  InputFlags second() const;
};

}  // namespace grapnel
