#include <string>
#include <vector>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "analysis/checks/checks.h"
#include "analysis/frames.h"
#include "analysis/wording.h"
#include "graph_view/sort.h"
#include "ops/summary.h"

namespace grapnel {
namespace {

bool HasBackEdge(Node node) {
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (node.is_back_edge(i)) return true;
  }
  return false;
}

class LoopChecker {
 public:
  LoopChecker(const Graph& graph, const NodeSurvey& survey, Findings& findings)
      : survey_(survey),
        findings_(findings),
        order_(TopologicalOrder(graph)),
        frames_(graph),
        is_placed_(graph.id_limit()),
        loop_conds_(frames_.all().size()) {}

  void Run() {
    for (const Node node : order_) is_placed_[node.id()] = IsPlaced(node);
    bool frames_hold = true;
    for (const Node node : order_) {
      if (node.role() == Role::kMerge) CheckLoopIsEntered(node);
      frames_hold &= is_placed_[node.id()] && CheckFrame(node);
    }
    // With a node in the wrong frame, the loops are not the ones that the author meant.
    if (!frames_hold) return;
    for (const Node node : order_) {
      if (node.role() == Role::kLoopCond) CheckLoopCond(node);
      if (findings_.wants_warnings()) CheckCustom(node);
    }
    for (size_t frame = 1; frame < frames_.all().size(); ++frame) {
      if (loop_conds_[frame] || frames_[frame].enters.empty()) continue;
      Irregular(frames_[frame].enters.front(), absl::StrCat(FrameName(frame), " has no LoopCond"));
    }
  }

 private:
  // Whether the node's frame is sure. One that hangs on a missing input, say, is only a guess.
  bool IsPlaced(Node node) const {
    if (survey_.is_ambiguous[node.id()]) return false;
    if (node.role() == Role::kEnter && node.attr("frame_name").kind() != AttrValue::Kind::kString) {
      return false;
    }
    if (node.inputs().empty() && node.controls().empty()) return node.num_expected_inputs() <= 0;
    for (int i = 0; i < node.num_inputs(); ++i) {
      if (!node.is_back_edge(i) && is_placed_[node.input(i).node.id()]) return true;
    }
    return absl::c_any_of(node.controls(), [&](Node in) { return is_placed_[in.id()]; });
  }

  std::string FrameName(int frame) const {
    return frame == Frames::kRoot ? "the root frame, outside all loops"
                                  : absl::StrCat("the loop ", Quoted(frames_[frame].name));
  }

  bool CheckFrame(Node node) {
    const int frame = frames_.InputFrame(node);
    Node inside;
    Node outside;
    const auto sort_out = [&](Node source) {
      if (!is_placed_[source.id()]) return;
      Node& first = frames_.OutputFrame(source) == frame ? inside : outside;
      if (!first) first = source;
    };
    for (const Output input : node.inputs()) sort_out(input.node);
    for (const Node source : SortedIfSeveral(node.controls())) sort_out(source);

    if (inside && outside) return ReportMixedFrames(node, inside, outside);
    if (frame == Frames::kRoot &&
        (node.role() == Role::kExit || node.role() == Role::kNextIteration)) {
      findings_.Error("frame-mismatch", {node},
                      absl::StrCat(Mention(node),
                                   " is in no loop\n"
                                   "No Enter leads to it. Replace it with an "
                                   "Identity, or restore the loop."));
      return false;
    }
    return node.role() != Role::kEnter || CheckParent(node);
  }

  absl::Span<const Node> SortedIfSeveral(absl::Span<const Node> nodes) {
    if (nodes.size() < 2) return nodes;
    sorted_.assign(nodes.begin(), nodes.end());
    absl::c_sort(sorted_);
    return sorted_;
  }

  bool ReportMixedFrames(Node node, Node inside, Node outside) {
    const int frame = frames_.OutputFrame(inside);
    const int other = frames_.OutputFrame(outside);
    const char* advice = "";
    if (MergesSummaries(node)) {
      advice = " A summary made in a loop cannot be merged: summarize the loop's result instead.";
    } else if (outside.op() == "Const" && outside.controls().empty()) {
      advice = " A constant can take a control input from the loop instead.";
    }
    findings_.Error(
        "frame-mismatch", {node},
        absl::StrCat(
            Mention(node), " has inputs from different frames\n", Quoted(inside.name()), " is in ",
            FrameName(frame), ".\n", Quoted(outside.name()), " is in ", FrameName(other), ".\n",
            "A tensor comes into a loop through an Enter, and leaves it through an Exit.", advice));
    return false;
  }

  // TensorFlow knows a frame by its name alone.
  bool CheckParent(Node enter) {
    const absl::string_view name = enter.attr("frame_name").s();
    if (name.empty()) {
      findings_.Error("bad-loop", {enter},
                      absl::StrCat(Mention(enter), " has an empty frame_name"));
      return false;
    }
    const Node first = first_enters_.try_emplace(name, enter).first->second;
    if (frames_.InputFrame(first) == frames_.InputFrame(enter)) return true;
    findings_.Error(
        "frame-mismatch", {enter, first},
        absl::StrCat("the loop ", Quoted(name), " is entered from two frames\n",
                     Quoted(enter.name()), " comes from ", FrameName(frames_.InputFrame(enter)),
                     ".\n", Quoted(first.name()), " comes from ",
                     FrameName(frames_.InputFrame(first)),
                     ".\nBring the tensor into the outer loop first, or give each loop its own "
                     "frame_name."));
    return false;
  }

  void CheckLoopIsEntered(Node merge) {
    const auto is_back = [](Output input) { return input.node.role() == Role::kNextIteration; };
    if (merge.inputs().empty() || !absl::c_all_of(merge.inputs(), is_back)) return;
    if (merge.num_inputs() != merge.num_expected_inputs()) return;
    findings_.Error("bad-loop", {merge},
                    absl::StrCat(Mention(merge),
                                 " reads only NextIteration, so its loop never starts\n"
                                 "Give it the first iteration's value through an Enter."));
  }

  void CheckLoopCond(Node node) {
    const int frame = frames_.InputFrame(node);
    Node& first = loop_conds_[frame];
    // TensorFlow excuses the counters of its gradient loops by their name.
    const auto is_excused = [](Node cond) { return absl::StrContains(cond.name(), "LoopCounter"); };
    if (!first || is_excused(first)) {
      first = node;
    } else if (frame != Frames::kRoot && !is_excused(node)) {
      findings_.Error(
          "bad-loop", {node, first},
          absl::StrCat(FrameName(frame), " has more than one LoopCond: ", MentionAll({first, node}),
                       "\nIf these are two loops, give each its own frame_name."));
    }
  }

  // What TensorFlow runs, although its builders never make it.
  void CheckCustom(Node node) {
    if (node.role() == Role::kMerge && HasBackEdge(node)) {
      if (!node.controls().empty()) {
        Irregular(node,
                  absl::StrCat("the loop's Merge ", Quoted(node.name()), " has a control input"));
      }
      for (int i = 0; i < node.num_inputs(); ++i) {
        const Node source = node.input(i).node;
        if (node.is_back_edge(i) || source.role() == Role::kEnter) continue;
        if (!is_placed_[source.id()]) continue;
        Irregular(source, absl::StrCat(Mention(source), " stands between the Enter and the Merge ",
                                       Quoted(node.name())));
      }
    }
  }

  void Irregular(Node node, const std::string& what) {
    findings_.Warn("irregular-loop", {node},
                   absl::StrCat(what,
                                "\nTensorFlow's builders make no such loop. Its runtime "
                                "accepts it, and the passes leave it alone."));
  }

  const NodeSurvey& survey_;
  Findings& findings_;
  const std::vector<Node> order_;
  const Frames frames_;
  std::vector<bool> is_placed_;   // By id.
  std::vector<Node> loop_conds_;  // By frame.
  absl::flat_hash_map<absl::string_view, Node> first_enters_;
  std::vector<Node> sorted_;
};

}  // namespace

void CheckLoops(const Graph& graph, const NodeSurvey& survey, Findings& findings) {
  if (survey.has_loop_ops) LoopChecker(graph, survey, findings).Run();
}

}  // namespace grapnel
