#include "optimizers/constants/fold_constants.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>

#include "graph_view/sort.h"
#include "ops/algebra.h"
#include "ops/kernel.h"
#include "ops/op_info.h"
#include "ops/tensor_builder.h"
#include "optimizers/constant_uses.h"
#include "optimizers/constants/fold_shapes.h"
#include "optimizers/constants/switched_constants.h"
#include "optimizers/rewriter.h"

namespace grapnel {
namespace {

// No file holds more.
constexpr int64_t kMaxConstantBytes = int64_t{1} << 31;

bool IsRounded(DataType type) { return IsFloating(type) || IsComplex(type); }

// The constant ops whose last bit may differ from TensorFlow's, where that bit can decide a whole
// number or a comparison further on: Floor(Log(8) / Log(2)) is 2 or 3.
absl::flat_hash_set<Node> FindTooSensitive(const Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  std::vector<bool> is_constant(graph.id_limit());
  std::vector<Node> constant_ops;
  for (const Node node : TopologicalOrder(graph)) {
    const bool computes = node.num_inputs() > 0 && InfoOf(node).kernel != nullptr;
    is_constant[node.id()] =
        computes
            ? absl::c_all_of(node.inputs(), [&](Output in) { return is_constant[in.node.id()]; })
            : rewriter.constant(node.output()) != nullptr;
    if (computes && is_constant[node.id()]) constant_ops.push_back(node);
  }
  std::vector<bool> decides(graph.id_limit());
  absl::flat_hash_set<Node> sensitive;
  for (auto node = constant_ops.rbegin(); node != constant_ops.rend(); ++node) {
    const bool is_rounded = IsRounded(node->output_type(0));
    if (decides[node->id()] && is_rounded && Is(*node, Trait::kInexactKernel))
      sensitive.insert(*node);
    const bool steps = Is(*node, Trait::kDiscontinuous) || !is_rounded;
    if ((!steps && !decides[node->id()]) || Is(*node, Trait::kReadsShapeOnly)) continue;
    for (const Output input : node->inputs()) {
      if (IsRounded(input.type())) decides[input.node.id()] = true;
    }
  }
  return sensitive;
}

// The outputs that a constant can stand in for.
absl::InlinedVector<Output, 2> Replaceable(Node node) {
  if (node.num_outputs() == 1) return {node.output()};
  return node.read_outputs();
}

int64_t Allowance(const Rewriter& rewriter) {
  return std::min(rewriter.options().max_fold_bytes, kMaxConstantBytes);
}

bool FoldKernel(Rewriter& rewriter, Node node) {
  const auto is_constant = [&](Output input) { return rewriter.constant(input) != nullptr; };
  if (InfoOf(node).kernel == nullptr || !absl::c_all_of(node.inputs(), is_constant)) return false;
  const bool stays = node.num_outputs() > 1 && rewriter.IsPinned(node);
  std::vector<Tensor> inputs;
  absl::flat_hash_set<Output> counted;
  int64_t budget = Allowance(rewriter);
  for (const Output input : node.inputs()) {
    inputs.push_back(*rewriter.constant(input));
    if (!stays && counted.insert(input).second && IsOnlyUser(rewriter, node, input)) {
      budget += inputs.back().byte_size();
    }
  }
  const std::optional<std::vector<Tensor>> values = Evaluate(node, inputs, budget);
  if (!values) return false;
  const auto outputs = Replaceable(node);
  for (const Output output : outputs) budget -= (*values)[output.port].byte_size();
  if (budget < 0) return false;
  bool changed = false;
  for (const Output output : outputs) {
    changed |= rewriter.ReplaceWithConstant(output, (*values)[output.port]);
  }
  return changed;
}

// A ZerosLike of a known shape, or a Tile of one value by computed multiples.
bool FoldUniform(Rewriter& rewriter, Node node) {
  const std::optional<Tensor> value =
      UniformValue(node.output(), [&](Output tensor) { return rewriter.constant(tensor); });
  const auto is_constant = [&](Output input) { return rewriter.constant(input) != nullptr; };
  if (!value || absl::c_all_of(node.inputs(), is_constant)) return false;
  const Shape& shape = rewriter.shape(node.output());
  const std::optional<int64_t> count = shape.num_elements();
  return count && *count <= Allowance(rewriter) / std::max<int64_t>(value->byte_size(), 1) &&
         rewriter.ReplaceWithConstant(node.output(), Filled(shape.dims(), *value));
}

// Inference is costly, and finds floats only where a constant has passed a Switch or a call.
bool MayBeInferred(const Rewriter& rewriter, Node node) {
  return !IsRounded(node.output_type(0)) || absl::c_all_of(node.inputs(), [&](Output input) {
    return input.node.role() != Role::kPlain || Is(input.node, Trait::kForwardsInput) ||
           rewriter.constant(input) != nullptr;
  });
}

bool FoldInferred(Rewriter& rewriter, Node node) {
  const auto is_constant = [&](Output input) { return rewriter.constant(input) != nullptr; };
  if (!MayBeInferred(rewriter, node) || absl::c_all_of(node.inputs(), is_constant)) return false;
  bool changed = false;
  for (const Output output : Replaceable(node)) {
    const std::optional<Tensor> value = rewriter.facts(output).value;
    if (value && value->size() <= kMaxInferredElements &&
        value->byte_size() <= Allowance(rewriter)) {
      changed |= rewriter.ReplaceWithConstant(output, *value);
    }
  }
  return changed;
}

// Any other Identity of a constant is better removed, which keeps the constant's name.
bool FoldIdentity(Rewriter& rewriter, Node node) {
  const bool must_stay = rewriter.IsPinned(node) || !node.controls().empty();
  const Output input = node.input(0);
  return must_stay && ConstValue(input.node) && rewriter.HasOneUse(input) &&
         FoldKernel(rewriter, node);
}

bool Fold(Rewriter& rewriter, ShapeFolder& shapes, Node node) {
  if (node.num_inputs() == 0 || !IsPure(node)) return false;
  if (node.op() == "Identity") return FoldIdentity(rewriter, node);
  if (FoldKernel(rewriter, node)) return true;
  if (Is(node, Trait::kForwardsInput)) return false;
  return FoldInferred(rewriter, node) || FoldUniform(rewriter, node) || shapes.Fold(node);
}

}  // namespace

absl::Status FoldConstants(PassContext& context) {
  for (Graph* graph : context.model().graphs()) {
    Rewriter rewriter(context, *graph);
BypassSwitchesOfConstants(rewriter);
    const absl::flat_hash_set<Node> sensitive = FindTooSensitive(rewriter);
    ShapeFolder shapes(rewriter);
    RewriteNodes(rewriter, [&](Rewriter&, Node node) {
      return !sensitive.contains(node) && Fold(rewriter, shapes, node);
    });
  }
  return absl::OkStatus();
}

}  // namespace grapnel
