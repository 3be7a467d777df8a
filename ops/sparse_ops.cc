// Sparse tensors, which are indices, values and a dense shape; sets; ragged tensors.

#include <cstdint>
#include <string>

#include "ops/dims.h"
#include "ops/families.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

void SetSparse(ShapeContext& context, int64_t rank) {
  context.Set(0, Shape{kUnknownDim, rank});
  context.Set(1, Shape{kUnknownDim});
  context.Set(2, Shape{rank});
}

// Of the sparse tensor in inputs 0 to 2.
int64_t SparseRank(ShapeContext& context) {
  return EitherDim(context.shape(0).dim(1), context.shape(2).dim(0));
}

void SparseOfSameRank(ShapeContext& context) { SetSparse(context, SparseRank(context)); }

void SparseOfAnyRank(ShapeContext& context) { SetSparse(context, kUnknownDim); }

void SparseMatrix(ShapeContext& context) { SetSparse(context, 2); }

void SparseConcatShape(ShapeContext& context) {
  if (context.num_inputs() > 0) SetSparse(context, context.shape(0).dim(1));
}

void SetOperationShape(ShapeContext& context) { SetSparse(context, context.shape(0).rank()); }

void SparseBinaryShape(ShapeContext& context) {
  context.Set(0, Shape{kUnknownDim, SparseRank(context)});
  context.Set(1, Shape{kUnknownDim});
}

void ReorderShape(ShapeContext& context) {
  context.Set(0, AssumeRank(context.shape(0), 2));
  context.Set(1, AssumeRank(context.shape(1), 1));
}

void SparseReshapeShape(ShapeContext& context) {
  const int64_t rank = context.shape(2).dim(0);
  context.Set(0, Shape{context.shape(0).dim(0), rank});
  context.Set(1, Shape{rank});
}

void FillEmptyRowsShape(ShapeContext& context) {
  SparseBinaryShape(context);
  context.Set(2, Shape{context.ShapeFrom(2).dim(0)});
  context.Set(3, Shape{EitherDim(context.shape(0).dim(0), context.shape(1).dim(0))});
}

void SparseSplitShape(ShapeContext& context) {
  const int parts = context.num_outputs() / 3;
  const int64_t rank = context.shape(3).dim(0);
  for (int part = 0; part < parts; ++part) {
    context.Set(part, Shape{kUnknownDim, rank});
    context.Set(parts + part, Shape{kUnknownDim});
    context.Set(2 * parts + part, Shape{rank});
  }
}

void ValuePerIndex(ShapeContext& context) { context.Set(0, Shape{context.shape(0).dim(0)}); }

void SparseDenseMatMulShape(ShapeContext& context) {
  context.Set(0, Shape{context.ShapeFrom(2).dim(context.attr("adjoint_a").b() ? 1 : 0),
                       context.shape(3).dim(context.attr("adjoint_b").b() ? 0 : 1)});
}

void SerializeSparseShape(ShapeContext& context) { context.Set(0, Shape{3}); }

void SerializeManySparseShape(ShapeContext& context) { context.Set(0, Shape{kUnknownDim, 3}); }

void EditDistanceShape(ShapeContext& context) {
  context.Set(0, Shape::OfRank(DropLastAxes(context.ShapeFrom(2), 1).rank()));
}

// The rows of the gradient that are not zero, and their indices.
void SparseGradientShape(ShapeContext& context) {
  context.Set(0, ReplaceDim(context.shape(0), 0, kUnknownDim));
  context.Set(1, Shape{kUnknownDim});
}

void DenseBincountShape(ShapeContext& context) {
  const int64_t bins = context.scalar(1).value_or(kUnknownDim);
  context.Set(0, ReplaceDim(context.shape(0), -1, bins));
}

void RaggedRangeShape(ShapeContext& context) {
  const Shape rows = Broadcast(context.shape(0), Broadcast(context.shape(1), context.shape(2)));
  context.Set(0, Shape{rows.rank() == 0 ? 2 : SumOfDims(rows.dim(0), 1)});
  context.Set(1, Shape{kUnknownDim});
}

void RaggedGatherShape(ShapeContext& context) {
  const int splits = context.num_outputs() - 1;
  for (int port = 0; port < splits; ++port) context.Set(port, Shape{kUnknownDim});
  context.Set(splits, ReplaceDim(context.shape(context.num_inputs() - 2), 0, kUnknownDim));
}

void RaggedToSparseShape(ShapeContext& context) {
  const int splits = context.num_inputs() - 1;
  const Shape& values = context.shape(splits);
  const int64_t rank = SumOfDims(splits, values.rank());
  const int64_t count = values.num_elements().value_or(kUnknownDim);
  context.Set(0, Shape{count, rank});
  context.Set(1, Shape{count});
  context.Set(2, Shape{rank});
}

// Each partition but FIRST_DIM_SIZE adds an axis to the values.
void RaggedToTensorShape(ShapeContext& context) {
  int64_t added = 0;
  for (const std::string& partition : context.attr("row_partition_types").list().strings) {
    if (partition != "FIRST_DIM_SIZE") ++added;
  }
  const Shape least = Appended(Shape::OfRank(added + 1), DropFirstAxes(context.shape(1), 1));
  // The shape that is asked for may crop or pad any axis.
  const Shape asked = context.ShapeFrom(0);
  if (context.shape(0).rank() == 0) return context.Set(0, least);
  context.Set(0, asked.has_rank() ? asked : Shape::OfRank(least.rank()));
}

}  // namespace

void DefineSparseOps(OpTable& ops) {
  ops.Define({"SparseReorder"}).Shape(ReorderShape);
  ops.Define({"SparseReshape"}).Shape(SparseReshapeShape);
  ops.Define({"SparseFillEmptyRows"}).Shape(FillEmptyRowsShape);
  ops.Define({"SparseFillEmptyRowsGrad"}).Shape(OutputsLike<0, kScalarOutput>);
  ops.Define({"SparseAdd", "SparseSlice"}).Shape(SparseOfSameRank);
  ops.Define({"SparseAddGrad"}).Shape(OutputsOfRank<1, 1>);
  ops.Define({"SparseSliceGrad"}).Shape(OutputsOfRank<1>);
  ops.Define({"SparseConcat"}).Shape(SparseConcatShape);
  ops.Define({"SparseSplit"}).Shape(SparseSplitShape);
  ops.Define({"SparseCross", "SparseCrossHashed", "SparseCrossV2", "StringSplit", "StringSplitV2"})
      .Shape(SparseMatrix);
  ops.Define({"DeserializeManySparse", "DeserializeSparse", "SparseReduceMaxSparse",
              "SparseReduceSumSparse", "SparseToSparseSetOperation"})
      .Shape(SparseOfAnyRank);
  ops.Define({"SparseSparseMaximum", "SparseSparseMinimum"}).Shape(SparseBinaryShape);
  ops.Define({"SparseDenseCwiseAdd", "SparseDenseCwiseDiv", "SparseDenseCwiseMul", "SparseSoftmax"})
      .Shape(ValuePerIndex);
  ops.Define({"SparseTensorDenseAdd"}).Shape(OutputsLike<3>);
  ops.Define({"SparseTensorDenseMatMul"}).Shape(SparseDenseMatMulShape);
  ops.Define({"SerializeSparse"}).Shape(SerializeSparseShape);
  ops.Define({"SerializeManySparse"}).Shape(SerializeManySparseShape);
  ops.Define({"DenseToDenseSetOperation", "DenseToSparseSetOperation"}).Shape(SetOperationShape);
  ops.Define({"SparseSegmentMeanGradV2", "SparseSegmentSqrtNGradV2", "SparseSegmentSumGradV2"})
      .Shape(SparseGradientShape);
  ops.Define({"DenseBincount"}).Shape(DenseBincountShape);
  ops.Define({"EditDistance"}).Shape(EditDistanceShape);

  ops.Define({"RaggedRange"}).Shape(RaggedRangeShape);
  ops.Define({"RaggedGather"}).Shape(RaggedGatherShape);
  ops.Define({"RaggedTensorToSparse"}).Shape(RaggedToSparseShape);
  ops.Define({"RaggedTensorToTensor"}).Shape(RaggedToTensorShape);
}

}  // namespace grapnel
