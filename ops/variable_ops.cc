// Variables, by reference and by handle, their updates and the optimizers.

#include <cstdint>
#include <optional>
#include <utility>

#include "ops/families.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"
#include "ops/variables.h"

namespace grapnel {
namespace {

// The first op for variables wrote an unknown shape as it did a scalar's.
void OldVariableShape(ShapeContext& context) {
  if (context.attr("shape").shape().rank() > 0) DeclaredShape(context);
}

void HandleShape(ShapeContext& context) {
  context.Set(0, HandleTo({context.attr("shape").shape()}));
}

void ReadShape(ShapeContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) context.Set(i, HeldShape(context.input(i)));
}

void SizesOfVariable(ShapeContext& context) {
  const Shape shape = HeldShape(context.input(0));
  PartialInts sizes;
  for (const int64_t dim : shape.dims()) {
    sizes.push_back(dim < 0 ? std::nullopt : std::optional(dim));
  }
  context.SetInts(0, Shape{shape.rank()}, std::move(sizes));
}

void ResourceGatherShape(ShapeContext& context) {
  const int64_t batch_axes = context.attr("batch_dims").i();
  if (batch_axes < 0 || batch_axes > kMaxRank) return;
  context.Set(
      0, Appended(context.shape(1), DropFirstAxes(HeldShape(context.input(0)), batch_axes + 1)));
}

void ResourceGatherNdShape(ShapeContext& context) {
  const Shape& indices = context.shape(1);
  context.Set(0, Appended(DropLastAxes(indices, 1),
                          DropFirstAxes(HeldShape(context.input(0)), indices.dim(-1))));
}

}  // namespace

bool MayReshapeVariable(Node node) {
  return node.op() == "Assign" && !node.attr("validate_shape").b();
}

void DefineVariableOps(OpTable& ops) {
  ops.Define({"Variable"}).Traits({Trait::kVariable, Trait::kReadsState}).Shape(OldVariableShape);
  ops.Define({"VariableV2", "TemporaryVariable"})
      .Traits({Trait::kVariable, Trait::kReadsState})
      .Shape(DeclaredShape);
  ops.Define({"VarHandleOp"}).Traits({Trait::kVariable, Trait::kReadsState}).Shape(HandleShape);

  ops.Define({"ReadVariableOp", "_ReadVariablesOp"}).Traits({Trait::kReadsState}).Shape(ReadShape);
  ops.Define({"ResourceGather"}).Traits({Trait::kReadsState}).Shape(ResourceGatherShape);
  ops.Define({"ResourceGatherNd"}).Traits({Trait::kReadsState}).Shape(ResourceGatherNdShape);
  ops.Define({"VariableShape"}).Traits({Trait::kReadsState}).Shape(SizesOfVariable);
  ops.Define({"IsVariableInitialized", "VarIsInitializedOp"})
      .Traits({Trait::kReadsState})
      .Shape(ScalarOutputs);

  // Each of these yields the variable itself, whose value is whatever it is when it is read.
  ops.Define({"Assign", "AssignAdd", "AssignSub", "DestroyTemporaryVariable", "ScatterAdd",
              "ScatterDiv", "ScatterMax", "ScatterMin", "ScatterMul", "ScatterNdAdd",
              "ScatterNdMax", "ScatterNdMin", "ScatterNdSub", "ScatterNdUpdate", "ScatterSub",
              "ScatterUpdate", "StridedSliceAssign"})
      .Shape(SameAsInput);
  ops.Define({"ApplyAdaMax", "ApplyAdadelta", "ApplyAdagrad", "ApplyAdagradDA", "ApplyAdagradV2",
              "ApplyAdam", "ApplyAddSign", "ApplyCenteredRMSProp", "ApplyFtrl", "ApplyFtrlV2",
              "ApplyGradientDescent", "ApplyMomentum", "ApplyPowerSign", "ApplyProximalAdagrad",
              "ApplyProximalGradientDescent", "ApplyRMSProp"})
      .Shape(SameAsInput);
  ops.Define({"SparseApplyAdadelta", "SparseApplyAdagrad", "SparseApplyAdagradDA",
              "SparseApplyAdagradV2", "SparseApplyCenteredRMSProp", "SparseApplyFtrl",
              "SparseApplyFtrlV2", "SparseApplyMomentum", "SparseApplyProximalAdagrad",
              "SparseApplyProximalGradientDescent", "SparseApplyRMSProp"})
      .Shape(SameAsInput);
  // They write into the buffer of their input, which other readers then see.
  ops.Define({"InplaceAdd", "InplaceSub", "InplaceUpdate", "_ParallelConcatUpdate"})
      .Traits({Trait::kHiddenEffects, Trait::kOverwrites})
      .Shape(SameAsInput);
  ops.Define({"CountUpTo", "ResourceCountUpTo"}).Shape(ScalarOutputs);
  // The updates of a resource variable are stateful and have no outputs, so they need no entry.
}

}  // namespace grapnel
