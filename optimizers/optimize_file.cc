#include "optimizers/optimize_file.h"

#include <optional>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/status/status.h>

#include "formats/meta_graph.h"
#include "ops/handles.h"
#include "optimizers/freeze/freezer.h"
#include "optimizers/pipeline.h"

namespace grapnel {
namespace {

void UpdateSignatures(const OptimizeOptions& options, const OptimizeResult& result,
                      const Graph& graph, MetaGraph& meta) {
  for (const OptimizeOptions::Binding& binding : options.bindings) {
    RemoveSignatureInput(meta, binding.tensor);
  }
  for (const OptimizeOptions::FixedShape& fixed : options.shapes) {
    const Node node = fixed.tensor.In(graph).node;
    const AttrValue* declared = node ? node.attrs().Find("shape") : nullptr;
    SetSignatureShape(meta, fixed.tensor, declared != nullptr ? declared->shape() : fixed.shape);
  }
  for (const LayoutFindings::Reordered& reordered : result.layout.interface) {
    SetSignatureShape(meta, TensorName::Parse(reordered.tensor), reordered.after);
  }
}

bool HasVariables(const Graph& graph) {
  return absl::c_any_of(graph.nodes(), [](Node node) { return VariableOf(node).has_value(); });
}

}  // namespace

absl::StatusOr<OptimizeResult> OptimizeFile(ModelFile& file, const ReadOptions& read,
                                            const std::string& checkpoint,
                                            const OptimizeOptions& options,
                                            PassObserver* observer) {
  const absl::StatusOr<FileForm> output = OutputForm(file, read.output);
  if (!output.ok()) return output.status();
  if (file.meta && !file.meta->object_graph.empty() &&
      (!options.bindings.empty() || options.io_layout != LayoutChoice::kKeep)) {
    return absl::InvalidArgumentError(
        "--set and --io-layout change the signatures, but not the objects that "
        "tf.saved_model.load makes of this model. Add --freeze, which drops those objects.");
  }

  std::optional<Freezer> freezer;
  if (read.freeze) {
    absl::StatusOr<Freezer> created = Freezer::Create(file, *output, checkpoint);
    if (!created.ok()) return created.status();
    freezer = *std::move(created);
  }
  absl::StatusOr<OptimizeResult> result =
      Optimize(*file.model, file.interface, options, freezer ? &*freezer : nullptr, observer);
  if (!result.ok() || !file.meta) return result;

  UpdateSignatures(options, *result, file.model->main(), *file.meta);
  if (file.saved_model && *output != FileForm::kSavedModel && !read.freeze &&
      HasVariables(file.model->main())) {
    file.notes.emplace_back(
        "the output has the variables without their values. --freeze adds them.");
  }
  return result;
}

}  // namespace grapnel
