#include "optimizers/constants/fold_constants.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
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

bool HasConstantInputs(const Rewriter& rewriter, Node node) {
  return absl::c_all_of(node.inputs(), [&](Output in) { return rewriter.constant(in) != nullptr; });
}

// The outputs of a node that has been evaluated, and is not a constant yet.
struct Evaluated {
  Node node;
  std::vector<Tensor> values;
};

// Each input must be a constant, or the output of `previous` that only this node reads.
std::optional<Evaluated> EvaluateWithinLimit(const Rewriter& rewriter, Node node,
                                             const Evaluated& previous = {}) {
  const bool stays = node.num_outputs() > 1 && rewriter.IsPinned(node);
  std::vector<Tensor> inputs;
  absl::flat_hash_set<Output> counted;
  int64_t budget = Allowance(rewriter);
  for (const Output input : node.inputs()) {
    const bool is_previous = input.node == previous.node;
    const Tensor* value = is_previous ? &previous.values[0] : rewriter.constant(input);
    if (value == nullptr) return std::nullopt;
    inputs.push_back(*value);
    if (!stays && counted.insert(input).second &&
        (is_previous || IsOnlyUser(rewriter, node, input))) {
      budget += value->byte_size();
    }
  }
  std::optional<std::vector<Tensor>> values = Evaluate(node, inputs, budget);
  if (!values) return std::nullopt;
  for (const Output output : Replaceable(node)) budget -= (*values)[output.port].byte_size();
  if (budget < 0) return std::nullopt;
  return Evaluated{node, *std::move(values)};
}

// The journal keeps every constant that the graph has held. So a chain of ops on a large one is
// evaluated to its end first.
bool FoldKernel(Rewriter& rewriter, Node node, const absl::flat_hash_set<Node>& sensitive) {
  constexpr int64_t kSmallBytes = 1024;
  constexpr int kMaxChainedInputs = 8;
  if (InfoOf(node).kernel == nullptr || !HasConstantInputs(rewriter, node)) return false;
  std::optional<Evaluated> last = EvaluateWithinLimit(rewriter, node);
  if (!last) return false;
  while (last->values.size() == 1 && last->values[0].byte_size() > kSmallBytes &&
         rewriter.HasOneUse(last->node.output())) {
    const Node reader = last->node.output().readers().front().node;
    if (reader.num_outputs() != 1 || reader.num_inputs() > kMaxChainedInputs || !IsPure(reader) ||
        sensitive.contains(reader) || !rewriter.IsFree(reader))
      break;
    std::optional<Evaluated> next = EvaluateWithinLimit(rewriter, reader, *last);
    if (!next) break;
    last = std::move(next);
  }
  bool changed = false;
  for (const Output output : Replaceable(last->node)) {
    changed |= rewriter.ReplaceWithConstant(output, last->values[output.port]);
  }
  return changed;
}

// A ZerosLike of a known shape, or a Tile of one value by computed multiples.
bool FoldUniform(Rewriter& rewriter, Node node) {
  const std::optional<Tensor> value =
      UniformValue(node.output(), [&](Output tensor) { return rewriter.constant(tensor); });

  if (!value || HasConstantInputs(rewriter, node)) return false;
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
  if (!MayBeInferred(rewriter, node) || HasConstantInputs(rewriter, node)) return false;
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
bool IsWorthFolding(const Rewriter& rewriter, Node identity) {
  const bool must_stay = rewriter.IsPinned(identity) || !identity.controls().empty();
  const Output input = identity.input(0);
  return must_stay && ConstValue(input.node) && rewriter.HasOneUse(input);
}

bool Fold(Rewriter& rewriter, ShapeFolder& shapes, const absl::flat_hash_set<Node>& sensitive,
          Node node) {
  if (node.num_inputs() == 0 || !IsPure(node) || sensitive.contains(node)) return false;
  if (node.op() == "Identity" && !IsWorthFolding(rewriter, node)) return false;
  if (FoldKernel(rewriter, node, sensitive)) return true;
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
    RewriteNodes(rewriter,
                 [&](Rewriter&, Node node) { return Fold(rewriter, shapes, sensitive, node); });
  }
  return absl::OkStatus();
}

}  // namespace grapnel
