#include "optimizers/arithmetic/zero_signs.h"

#include "ops/algebra.h"

namespace grapnel {

bool ZeroSigns::MayMatter(Node node) {
  if (matters_.empty()) Compute();
  return node.id() >= matters_.size() || matters_[node.id()];
}

void ZeroSigns::Compute() {
  const auto constant = [&](Output tensor) { return rewriter_.constant(tensor); };
  matters_.resize(rewriter_.graph().id_limit());
  std::vector<Node> stack;
  const auto mark_inputs = [&](Node node, ZeroSign effect) {
    for (int i = 0; i < node.num_inputs(); ++i) {
      const Node source = node.input(i).node;
      if (matters_[source.id()] || EffectOfZeroSign({node, i}, constant) != effect) continue;
      matters_[source.id()] = true;
      stack.push_back(source);
    }
  };
  for (const Node node : rewriter_.graph().nodes()) mark_inputs(node, ZeroSign::kSeen);
  while (!stack.empty()) {
    const Node node = stack.back();
    stack.pop_back();
    mark_inputs(node, ZeroSign::kPassedOn);
  }
}

}  // namespace grapnel
