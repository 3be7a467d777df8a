// Control flow, old and functional, and calls. The analysis itself carries facts across them.

#include <optional>
#include <utility>

#include "ops/control_flow.h"
#include "ops/families.h"
#include "ops/layout/rules.h"
#include "ops/shape_context.h"

namespace grapnel {
namespace {

void SwitchShape(ShapeContext& context) {
  for (int port = 0; port < context.num_outputs(); ++port) context.Set(port, context.input(0));
}

void MergeShape(ShapeContext& context) {
  context.Set(1, Shape::Scalar());
  if (context.num_inputs() == 0) return;
  Facts common = context.input(0);
  for (int i = 1; i < context.num_inputs(); ++i) common = Join(common, context.input(i));
  context.Set(0, std::move(common));
}

// A LoopCond must stay what its Switches read, so it passes on no value to fold.
void LoopCondShape(ShapeContext& context) { context.Set(0, Shape::Scalar()); }

}  // namespace

std::optional<Output> ForwardedSource(Output tensor) {
  const Node node = tensor.node;
  if (node.num_inputs() == 0) return std::nullopt;
  switch (node.role()) {
    case Role::kEnter:
    case Role::kExit:
    case Role::kNextIteration:
    case Role::kSwitch:
    case Role::kSwitchN:
      return node.input(0);
    case Role::kPlain:
      if (Is(node, Trait::kForwardsInput) && tensor.port == 0) return node.input(0);
      if (Is(node, Trait::kForwardsEach) && tensor.port < node.num_inputs()) {
        return node.input(tensor.port);
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

void DefineControlFlowOps(OpTable& ops) {
  ops.Define({"Switch", "_SwitchN"}).Shape(SwitchShape).Layout(layout::ControlFlow);
  ops.Define({"RefSwitch"}).Shape(SwitchShape);
  ops.Define({"Merge"}).Shape(MergeShape).Layout(layout::ControlFlow);
  ops.Define({"RefMerge"}).Shape(MergeShape);
  ops.Define({"Enter", "RefEnter"}).Shape(ForwardsInput);
  ops.Define({"Exit"}).Shape(ForwardsInput).Layout(layout::ControlFlow);
  ops.Define({"RefExit"}).Shape(ForwardsInput);
  ops.Define({"NextIteration", "RefNextIteration"}).Shape(ForwardsInput);
  ops.Define({"LoopCond"}).Shape(LoopCondShape);
  ops.Define({"NoOp"});
  ops.Define({"ControlTrigger"}).Traits({Trait::kAlwaysLive});
  ops.Define({"_Recv", "_HostRecv"}).Traits({Trait::kReceives});
  ops.Define({"Abort"}).Traits({Trait::kHiddenEffects});
  // These meet other nodes, or other runs, in ways that no edge shows.
  ops.Define({"Batch", "Unbatch", "UnbatchGrad", "TPUCompilationResult", "TPUEmbeddingActivations",
              "TPUPartitionedInput", "TPUPartitionedInputV2", "TPUPartitionedOutput",
              "TPUPartitionedOutputV2", "TPUReplicatedInput", "TPUReplicatedOutput", "XlaAllReduce",
              "XlaReduceScatter", "XlaReplicaId"})
      .Traits({Trait::kHiddenEffects});

  ops.Define({"PartitionedCall", "StatefulPartitionedCall"}).Traits({Trait::kCall});
  ops.Define({"SymbolicGradient"}).Traits({Trait::kDifferentiates});
  ops.Define({"If", "StatelessIf"}).Traits({Trait::kIf});
  ops.Define({"Case", "StatelessCase"}).Traits({Trait::kCase});
  ops.Define({"While", "StatelessWhile"}).Traits({Trait::kWhile});
  ops.Define({"DeviceIndex", "ToBool"}).Shape(ScalarOutputs);
}

}  // namespace grapnel
