#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "analysis/reach.h"
#include "graph_view/hash.h"
#include "graph_view/sort.h"
#include "ops/op_info.h"
#include "ops/properties.h"
#include "optimizers/functions/expansion.h"
#include "optimizers/loops/steps.h"

namespace grapnel {
namespace {

// A larger constant leaves a loop only if no copy of it stays behind.
constexpr int64_t kMaxCopiedBytes = 1024;
constexpr size_t kMaxGuards = 4;
constexpr absl::string_view kSuffix = "/hoisted";

// The nodes of one loop that compute the same in each iteration, and can run before it instead:
// they are pure, and cannot fail, since the loop may have no iteration to fail in.
class Invariants {
 public:
  // `outside` gives, for each node that brings an invariant into the loop, the tensor that it
  // brings.
  Invariants(Rewriter& rewriter, absl::flat_hash_map<Node, Output> outside,
             const std::vector<Node>& nodes)
      : rewriter_(rewriter), outside_(std::move(outside)) {
    for (const auto& [entry, source] : outside_) found_[entry].varies_by_run = true;
    for (const Node node : nodes) Examine(node);
    for (const Node node : nodes) {
      const auto found = found_.find(node);
      if (found == found_.end() || !found->second.is_worth_it) continue;
      bool leaves = false;
      ForEachReader(node, [&](Node reader) { leaves |= !found_.contains(reader); });
      if (leaves) last_.push_back(node);
    }
  }

  // The invariants that are worth a way into the loop, and that the rest of it reads.
  const std::vector<Node>& last() const { return last_; }
  // The control inputs of the node and of the invariants that it is made from.
  const std::vector<Node>& guards(Node node) const { return found_.at(node).guards; }

  // Copies the node and what it is made from into the graph of `outer`, before the loop.
  Output CopyOut(Node last, Rewriter& outer, absl::string_view prefix, std::vector<Node>& copies) {
    std::vector<Node> pending = {last};
    while (!pending.empty()) {
      const Node node = pending.back();
      const size_t size = pending.size();
      for (const Output input : node.inputs()) {
        if (outside_.contains(node)) break;
        if (!outside_.contains(input.node) && ConstValue(input.node) == nullptr) {
          pending.push_back(input.node);
        }
      }
      if (pending.size() > size) continue;
      pending.pop_back();
      if (!outside_.contains(node)) Copy(node, outer, prefix, copies);
    }
    return outside_.at(last);
  }

 private:
  struct Invariant {
    bool varies_by_run = false;  // Constants are left to folding.
    bool is_worth_it = false;
    std::vector<Node> guards;
  };

  void Examine(Node node) {
    if (found_.contains(node) || node.num_outputs() != 1) return;
    if (!absl::c_all_of(node.inputs(), [&](Output in) { return found_.contains(in.node); })) return;
    if (!IsPure(node) || rewriter_.IsPinned(node) || IsMarkedToStay(node)) return;
    Invariant invariant{.guards = SortedByName(node.controls())};
    for (const Output input : node.inputs()) {
      const Invariant& part = found_.at(input.node);
      invariant.varies_by_run |= part.varies_by_run;
      invariant.is_worth_it |= part.is_worth_it;
      for (const Node guard : part.guards) {
        if (!absl::c_linear_search(invariant.guards, guard)) invariant.guards.push_back(guard);
      }
      if (invariant.guards.size() > kMaxGuards) return;
    }
    if (const Tensor* value = ConstValue(node)) {
      if (value->byte_size() > kMaxCopiedBytes && node.num_readers() > 1) return;
    } else {
      if (!invariant.varies_by_run || rewriter_.context().MayBeOverwritten(node)) return;
      if (!CannotFail(node, [&](Output in) -> const Facts& { return rewriter_.facts(in); })) return;
      invariant.is_worth_it |= IsWorthIt(node);
    }
    found_[node] = std::move(invariant);
  }

  // To bring a tensor into a loop costs about as much as a trivial op, unless another goes for it.
  bool IsWorthIt(Node node) {
    if (Is(node, Trait::kForwardsInput)) return false;
    const bool is_trivial = Is(node, Trait::kReshapes) || Is(node, Trait::kReadsShapeOnly) ||
                            absl::c_all_of(node.inputs(), [&](Output input) {
                              return rewriter_.shape(input).num_elements() == 1;
                            });
    return !is_trivial || absl::c_any_of(node.inputs(), [&](Output input) {
      // The argument of a While's body is also handed on to the next iteration.
      return outside_.contains(input.node) && input.node.control_readers().empty() &&
             input.node.num_readers() == (input.node.role() == Role::kArgument ? 2 : 1);
    });
  }

  void Copy(Node node, Rewriter& outer, absl::string_view prefix, std::vector<Node>& copies) {
    // Twins share a copy, or those of all inner loops would be carried through each outer one.
    auto copy_of = [&](Node original, const std::vector<Output>& inputs,
                       std::vector<Node> controls) {
      uint64_t hash = MixHash(0, original.op());
      for (const Output input : inputs) hash = MixHash(hash, input.node.id());
      for (const Attr& attr : original.attrs()) hash = MixHash(hash, attr.value.Hash());
      absl::c_sort(controls);
      controls.erase(std::unique(controls.begin(), controls.end()), controls.end());
      Node& copy = copies_[hash];
      if (copy && copy.op() == original.op() && copy.attrs() == original.attrs() &&
          copy.device() == original.device() && copy.inputs() == inputs &&
          copy.controls() == controls) {
        return copy.output();
      }
      Graph& graph = outer.graph();
      const absl::string_view name = absl::StripSuffix(original.name(), kSuffix);
      copy = graph.AddCopy(absl::StrCat(prefix, name, kSuffix), original);
      graph.SetInputs(copy, inputs);
      for (const Node control : controls) graph.AddControl(control, copy);
      copies.push_back(copy);
      return copy.output();
    };
    const absl::Span<const Output> parts = node.inputs();
    const Output* first =
        absl::c_find_if(parts, [&](Output input) { return found_.at(input.node).varies_by_run; });
    std::vector<Output> inputs;
    std::vector<Node> controls;
    for (const Output input : parts) {
      if (!outside_.contains(input.node)) {
        const Node anchor = outer.FrameAnchor(outside_.at(first->node));
        outside_[input.node] =
            copy_of(input.node, {}, anchor ? std::vector{anchor} : std::vector<Node>());
      }
      inputs.push_back(outside_.at(input.node));
      if (input.node.role() == Role::kEnter) {
        controls.insert(controls.end(), input.node.controls().begin(), input.node.controls().end());
      }
    }
    const bool only_forwards = Is(node, Trait::kForwardsInput) && controls.empty();
    outside_[node] = only_forwards ? inputs[0] : copy_of(node, inputs, std::move(controls));
  }

  Rewriter& rewriter_;
  absl::flat_hash_map<Node, Output> outside_;
  absl::flat_hash_map<Node, Invariant> found_;
  std::vector<Node> last_;
  absl::flat_hash_map<uint64_t, Node> copies_;
};

bool IsStable(Rewriter& rewriter, Output tensor) {
  return !IsRef(tensor.type()) && !rewriter.MayAliasVariable(tensor);
}

}  // namespace

void HoistFromFrames(Rewriter& rewriter) {
  Graph& graph = rewriter.graph();
  const Frames& frames = rewriter.frames();
  std::vector<std::vector<Node>> members(frames.all().size());
  for (const Node node : TopologicalOrder(graph)) members[frames.OutputFrame(node)].push_back(node);

  // Inner loops first, so that an invariant can leave several.
  for (int id = static_cast<int>(members.size()) - 1; id > Frames::kRoot; --id) {
    const Frame& loop = frames[id];
    if (!loop.is_regular) continue;
    absl::flat_hash_map<Node, Output> outside;
    for (const Node enter : loop.enters) {
      if (enter.attr("is_constant").b() && IsStable(rewriter, enter.input(0))) {
        outside[enter] = enter.input(0);
      }
    }
    if (outside.empty()) continue;
    Invariants invariants(rewriter, std::move(outside), members[id]);
    std::vector<std::pair<Node, Output>> hoisted;
    for (const Node node : invariants.last()) {
      if (!rewriter.context().TakeRewrite(node.name())) break;
      hoisted.emplace_back(node, invariants.CopyOut(node, rewriter, "", members[loop.parent]));
    }
    for (const auto& [node, value] : hoisted) {
      const AttrMap attrs = {{"frame_name", loop.name},
                             {"is_constant", true},
                             {"parallel_iterations", loop.enters[0].attr("parallel_iterations")}};
      const Node enter = rewriter.Add(node, "enter", {"Enter", {value}, attrs});
      MakeJunction(rewriter, node, {enter.output()}, invariants.guards(node));
    }
  }
  rewriter.Sweep();
}

void HoistFromWhile(SignatureEditor& editor, const CallSites& sites) {
  const Node loop = sites.nodes[0];
  if (sites.nodes.size() > 1 || !loop.alive() || IsCompiled(loop.attrs())) return;
  Graph& body = *sites.call.functions[1];
  Rewriter& outer = editor.rewriter(loop.graph());
  Rewriter& inner = editor.rewriter(body);
  absl::flat_hash_map<Node, Output> outside;
  for (int i = 0; i < sites.num_args(); ++i) {
    if (sites.IsInvariant(i) && IsStable(outer, loop.input(i))) {
      outside[body.header().args[i]] = loop.input(i);
    }
  }
  if (outside.empty()) return;
  Invariants invariants(inner, std::move(outside), TopologicalOrder(body));

  std::vector<Node> nodes;
  std::vector<Output> values;
  std::vector<Node> copies;
  for (const Node node : invariants.last()) {
    if (!outer.context().TakeRewrite(node.name())) break;
    nodes.push_back(node);
    values.push_back(invariants.CopyOut(node, outer, absl::StrCat(loop.name(), "/"), copies));
  }
  if (nodes.empty()) return;
  for (const Node copy : copies) {
    loop.graph().EraseAttr(copy, "_class");
    if (copy.device().empty()) loop.graph().SetDevice(copy, loop.device());
  }
  const std::vector<Output> args = editor.AddInvariants(sites, values);
  for (size_t i = 0; i < nodes.size(); ++i) {
    MakeJunction(inner, nodes[i], {args[i]}, invariants.guards(nodes[i]));
  }
  inner.Sweep();
}

}  // namespace grapnel
