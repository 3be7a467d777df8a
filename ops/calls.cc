#include "ops/calls.h"

#include <utility>

#include "graph_view/model.h"
#include "ops/op_info.h"

namespace grapnel {
namespace {

// The attributes that name the node's functions, other than a Case's list.
std::vector<absl::string_view> FunctionAttrs(Node node) {
  if (Is(node, Trait::kIf)) return {"then_branch", "else_branch"};
  if (Is(node, Trait::kWhile)) return {"cond", "body"};
  if (Is(node, Trait::kCall)) return {"f"};
  return {};
}

}  // namespace

std::optional<Call> CallOf(Node node) {
  const Model& model = node.graph().model();
  Call call;
  if (node.op_type().function != nullptr) call.functions.push_back(node.op_type().function);
  for (const absl::string_view attr : FunctionAttrs(node)) {
    call.functions.push_back(model.FindFunction(node.attr(attr).function().name));
  }
  if (Is(node, Trait::kCase)) {
    for (const FunctionRef& branch : node.attr("branches").list().functions) {
      call.functions.push_back(model.FindFunction(branch.name));
    }
  }
  if (call.functions.empty()) return std::nullopt;
  if (Is(node, Trait::kWhile)) call.kind = Call::Kind::kLoop;
  if (Is(node, Trait::kIf) || Is(node, Trait::kCase)) {
    call.kind = Call::Kind::kBranch;
    call.first_input = 1;
  }

  if (node.num_inputs() != node.num_expected_inputs()) return std::nullopt;
  for (int i = 0; i < call.functions.size(); ++i) {
    const Graph* function = call.functions[i];
    if (function == nullptr || function->is_opaque() ||
        call.first_input + function->header().args.size() != node.num_inputs() ||
        function->header().results.size() != (call.YieldsOutputs(i) ? node.num_outputs() : 1)) {
      return std::nullopt;
    }
  }
  return call;
}

AttrMap WithCallee(Node node, int function, const Graph& callee) {
  if (Is(node, Trait::kCase)) {
    AttrList branches = node.attr("branches").list();
    branches.functions[function].name = callee.name();
    return node.attrs().With("branches", std::move(branches));
  }
  const absl::string_view attr = FunctionAttrs(node)[function];
  return node.attrs().With(attr, FunctionRef{callee.name(), node.attr(attr).function().attrs});
}

}  // namespace grapnel
