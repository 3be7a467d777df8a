#include "optimizers/fuse.h"

#include <optional>
#include <string>
#include <vector>

#include "ops/linear.h"
#include "ops/op_info.h"
#include "ops/properties.h"
#include "optimizers/rewriter.h"

namespace grapnel {
namespace {

// The fused kernels that every CPU build of TensorFlow has take floats, channels last, and no
// groups.
bool HasFusedKernel(Rewriter& rewriter, Node node) {
  if (node.output_type(0) != DataType::kFloat || !IsPure(node)) return false;
  if (!node.device().empty() && !IsPinnedToCpu(node)) return false;
  if (node.op() == "MatMul") return true;
  if (node.op() != "Conv2D" || HasChannelsFirst(node)) return false;
  const int64_t depth = rewriter.shape(node.input(0)).dim(3);
  return depth > 0 && depth == rewriter.shape(node.input(1)).dim(2);
}

// The vector that the node adds to each position of its first input.
std::optional<Output> BiasOf(Rewriter& rewriter, Node node) {
  if (node.op() == "BiasAdd" && !HasChannelsFirst(node)) return node.input(1);
  if (!Is(node, Trait::kAdds)) return std::nullopt;
  const int64_t channels = rewriter.shape(node.input(0)).dim(-1);
  if (channels > 0 && rewriter.shape(node.input(1)) == Shape({channels})) return node.input(1);
  return std::nullopt;
}

bool FuseLayer(Rewriter& rewriter, Node linear) {
  if (!LinearOp::Of(linear) || !rewriter.HasOneUse(linear.output()) ||
      !HasFusedKernel(rewriter, linear)) {
    return false;
  }
  const Input reader = linear.output().readers().front();
  Node last = reader.node;
  const std::optional<Output> bias = reader.index == 0 ? BiasOf(rewriter, last) : std::nullopt;
  if (!bias || !IsPure(last) || last.device() != linear.device()) return false;

  std::vector<std::string> fused = {"BiasAdd"};
  AttrMap attrs = linear.attrs().Without("grad_a").Without("grad_b").Without("_class");
  if (rewriter.HasOneUse(last.output())) {
    const Node next = last.output().readers().front().node;
    if (Is(next, Trait::kFusableActivation) && next.device() == linear.device()) {
      fused.emplace_back(next.op());
      if (next.attr("alpha").has_value()) attrs = attrs.With("leakyrelu_alpha", next.attr("alpha"));
      last = next;
    }
  }
  attrs = attrs.With("fused_ops", AttrValue::Strings(fused)).With("num_args", 1);
  const bool is_matmul = linear.op() == "MatMul";
  if (!is_matmul)
    attrs = attrs.With("TArgs", AttrValue::Types({DataType::kFloat})).With("num_host_args", 0);
  return rewriter.Replace(last, {is_matmul ? "_FusedMatMul" : "_FusedConv2D",
                                 {linear.input(0), linear.input(1), *bias},
                                 attrs});
}

}  // namespace

absl::Status Fuse(PassContext& context) { return RewriteNodes(context, FuseLayer); }

}  // namespace grapnel
