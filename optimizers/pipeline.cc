#include "optimizers/pipeline.h"

#include <string>
#include <utility>
#include <vector>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "analysis/needed_part.h"
#include "analysis/roots.h"
#include "analysis/suggest.h"
#include "analysis/verifier.h"
#include "device/target_file.h"
#include "graph_view/sort.h"
#include "optimizers/bind.h"
#include "optimizers/freeze/freezer.h"
#include "optimizers/pass_context.h"
#include "optimizers/pass_runner.h"
#include "optimizers/passes.h"
#include "optimizers/probes.h"
#include "optimizers/repair/repair.h"

namespace grapnel {
namespace {

bool Names(const std::vector<std::string>& names, absl::string_view pass) {
  return absl::c_any_of(names, [&](auto& name) { return absl::EqualsIgnoreCase(name, pass); });
}

absl::StatusOr<std::vector<Pass>> SelectPasses(const OptimizeOptions& options) {
  const std::vector<std::string> only = options.passes.value_or(std::vector<std::string>());
  std::vector<absl::string_view> known;
  for (const Pass& pass : AllPasses()) known.push_back(pass.name);
  for (const auto* names : {&only, &options.enable, &options.disable}) {
    for (const std::string& name : *names) {
      if (absl::c_any_of(known, [&](auto pass) { return Names({name}, pass); })) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "there is no pass '", name, "'.", Suggest(name, known), " 'grapnel passes' lists them."));
    }
  }
  const bool needs_layout =
      options.layout != LayoutChoice::kKeep || options.io_layout != LayoutChoice::kKeep;
  std::vector<Pass> selected;
  for (const Pass& pass : AllPasses()) {
    const bool wanted =
        options.passes ? Names(only, pass.name) : pass.when == Pass::When::kByDefault;
    if ((wanted || Names(options.enable, pass.name)) && !Names(options.disable, pass.name)) {
      selected.push_back(pass);
    } else if (needs_layout && pass.name == "layout") {
      return absl::InvalidArgumentError(
          "--layout and --io-layout need the pass 'layout', which --passes or --disable leaves "
          "out");
    }
  }
  return selected;
}

void KeepOnlyNeeded(std::vector<Diagnostic>& diagnostics, const Model& model,
                    const Interface& interface) {
  if (diagnostics.empty()) return;
  const NeededPart needed(model, interface);
  std::erase_if(diagnostics, [&](const Diagnostic& found) { return !needed.Holds(found); });
}

bool IsEmpty(const Interface& interface) {
  return interface.fetches.empty() && interface.kept_nodes.empty() &&
         interface.entry_functions.empty();
}

}  // namespace

absl::StatusOr<OptimizeResult> Optimize(Model& model, Interface interface,
                                        const OptimizeOptions& options, Freezer* freezer,
                                        PassObserver* observer) {
  const absl::StatusOr<std::vector<Pass>> passes = SelectPasses(options);
  if (!passes.ok()) return passes.status();
  if ((options.layout == LayoutChoice::kAuto) != (options.target != nullptr)) {
    return absl::InvalidArgumentError(
        options.target ? "--target goes only with --layout auto"
                       : absl::StrCat("--layout auto needs --target: a profile, or one of ",
                                      BuiltInTargetNames()));
  }
  OptimizeResult result;
  result.before = CountModel(model);
  if (interface.fetches.empty()) {
    interface.fetches = GuessFetches(model.main());
    interface.fetches_are_guessed = true;
  }

  if (options.repair) result.repairs = Repair(model, interface);

  BoundInputs inputs(model, interface);
  if (absl::Status bound = inputs.Bind(options); !bound.ok()) return bound;

  result.diagnostics = Verify(model, interface);
  // Passes need a sound graph, so a fault is harmless only where pruning removes it first.
  if (!passes->empty() && passes->front().name == "prune" && !IsEmpty(interface)) {
    KeepOnlyNeeded(result.diagnostics, model, interface);
  }
  for (Diagnostic& diagnostic : result.diagnostics) {
    if (diagnostic.code == "dead-fetch" && interface.fetches_are_guessed) {
      diagnostic.severity = Severity::kWarning;
    }
    result.refused |= diagnostic.severity == Severity::kError;
  }
  if (!result.refused && IsEmpty(interface)) {
    return absl::InvalidArgumentError(
        "the graph has no node that looks like an output. Name the outputs with --fetch.");
  }

  if (!result.refused && freezer != nullptr) {
    if (absl::Status frozen = freezer->Freeze(interface, options, *passes); !frozen.ok()) {
      return frozen;
    }
  }
  if (!result.refused) {
    absl::StatusOr<Probes> probes = AddProbes(model, interface, options.watches);
    if (!probes.ok()) return probes.status();
    result.probes = std::move(probes->tensors);
    result.unprobed = std::move(probes->refusals);
    PassContext context(model, interface, options, result);
    RunPasses(context, *passes, observer);
  }
  // A fed node that stays gets its readers back here, and with them any cycle that the feed hid.
  if (inputs.Release() && !result.refused && HasIllegalCycle(model.main())) {
    result.diagnostics = FindStructuralErrors(model.main());
    result.refused = true;
  }
  model.ClearJournal();
  result.after = CountModel(model);
  result.interface = std::move(interface);
  return result;
}

}  // namespace grapnel
