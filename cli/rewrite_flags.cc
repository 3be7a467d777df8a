#include "cli/rewrite_flags.h"

#include <memory>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "device/target_file.h"
#include "optimizers/parse_value.h"

namespace grapnel {
namespace {

LayoutChoice LayoutNamed(const std::string& name) {
  if (name == "auto") return LayoutChoice::kAuto;
  if (name == "nchw") return LayoutChoice::kChannelsFirst;
  return name == "nhwc" ? LayoutChoice::kChannelsLast : LayoutChoice::kKeep;
}

absl::StatusOr<std::pair<TensorName, std::string>> SplitAssignment(absl::string_view flag,
                                                                   const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " ", text, ": expected TENSOR=VALUE"));
  }
  return std::pair(TensorName::Parse(text.substr(0, equals)), text.substr(equals + 1));
}

}  // namespace

void BindingFlags::Define(Flags& flags, const std::string& set_help,
                          const std::string& shape_help) {
  flags.List("--set", "T=VALUE", values, set_help);
  flags.List("--shape", "T=1,224,224,3", shapes, shape_help);
}

absl::Status BindingFlags::AddTo(OptimizeOptions& options) const {
  for (const std::string& text : values) {
    const auto assignment = SplitAssignment("--set", text);
    if (!assignment.ok()) return assignment.status();
    options.bindings.push_back({assignment->first, assignment->second});
  }
  for (const std::string& text : shapes) {
    const auto assignment = SplitAssignment("--shape", text);
    if (!assignment.ok()) return assignment.status();
    const absl::StatusOr<Shape> shape = ParseShape(assignment->second);
    if (!shape.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--shape ", text, ": ", shape.status().message()));
    }
    options.shapes.push_back({assignment->first, *shape});
  }
  return absl::OkStatus();
}

void RewriteFlags::Define(Flags& flags) {
  input.DefineInterface(flags);
  bindings.Define(flags, "Turn a tensor into a constant.", "Fix the shape of an input.");
  flags.Choice("--layout", layout, {"keep", "nchw", "nhwc", "auto"},
               "The data format of convolutions and their like. The default is keep.");
  flags.Text("--target", "NAME_OR_FILE", target,
             "What --layout auto chooses for: cpu, pascal, volta, turing, ampere, hopper, or a "
             "profile from 'grapnel calibrate'.");
  flags.Choice("--io-layout", io_layout, {"nchw", "nhwc"},
               "Change the axis order of the image inputs and outputs themselves.");
  flags.Switch("--freeze", input.read.freeze, "Turn variables into constants.");
  flags.Text("--checkpoint", "PATH", checkpoint,
             "The values for --freeze, if not a SavedModel's own: a prefix or a folder.");
  flags.List("--passes", "A,B", passes, "Run only these passes.", true);
  flags.List("--enable", "A,B", options.enable, "Run these passes as well.", true);
  flags.List("--disable", "A,B", options.disable, "Leave these passes out.", true);
  flags.Switch("--fast-math", options.fast_math,
               "Allow rewrites that change floating-point results.");
  flags.Switch("--repair", options.repair,
               "Mend dead merged summaries, nodes on back edges and stale annotations.");
  flags.List("--watch", "REGEX", options.watches,
             "Add a probe of statistics to each tensor that matches. May be repeated.");
  flags.Count("--max-fold-bytes", max_fold_bytes,
              absl::StrCat("How many bytes folding one op may add. The default is ",
                           options.max_fold_bytes, "."));
  flags.Count("--max-rewrites", options.max_rewrites,
              "Stop after N rewrites and name the last, to bisect a wrong result.");
  flags.Switch("--strict", strict, "Exit 1 and write nothing if there is a warning.");
}

absl::StatusOr<OptimizeOptions> RewriteFlags::Options() const {
  if (!checkpoint.empty() && !input.read.freeze) {
    return absl::InvalidArgumentError("--checkpoint needs --freeze");
  }
  OptimizeOptions result = options;
  if (absl::Status status = bindings.AddTo(result); !status.ok()) return status;
  result.layout = LayoutNamed(layout);
  if (!target.empty()) {
    absl::StatusOr<Target> loaded = LoadTarget(target);
    if (!loaded.ok()) return loaded.status();
    result.target = std::make_shared<Target>(*std::move(loaded));
    if (layout.empty()) result.layout = LayoutChoice::kAuto;
  }
  result.io_layout = LayoutNamed(io_layout);
  if (!passes.empty()) {
    result.passes = passes;
    std::erase(*result.passes, "");
  }
  result.max_fold_bytes = max_fold_bytes.value_or(result.max_fold_bytes);
  return result;
}

bool HasWarnings(const OptimizeResult& result) {
  return !result.diagnostics.empty() || !result.converged ||
         absl::c_any_of(result.passes, [](const PassResult& pass) {
           return pass.status == PassResult::Status::kRolledBack;
         });
}

}  // namespace grapnel
