// The ops that pick or place elements by their indices.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ops/dims.h"
#include "ops/families.h"
#include "ops/kernel.h"
#include "ops/layout/rules.h"
#include "ops/partial_values.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"
#include "ops/tensor_builder.h"

namespace grapnel {
namespace {

Shape Joined(absl::Span<const int64_t> front, const Shape& back, int from) {
  Dims dims(front.begin(), front.end());
  dims.insert(dims.end(), back.dims().begin() + from, back.dims().end());
  return Shape(std::move(dims));
}

struct GatherAxes {
  int axis;
  int batch_dims;
};

std::optional<GatherAxes> ResolveGather(Node node, int64_t spelled, int rank, int indices_rank) {
  std::optional<int> axis = NormalizeAxis(spelled, rank);
  int64_t batch_dims = node.attr("batch_dims").i();
  if (batch_dims < 0) batch_dims += indices_rank;
  if (!axis || batch_dims < 0 || batch_dims > indices_rank || batch_dims > *axis) {
    return std::nullopt;
  }
  return GatherAxes{*axis, static_cast<int>(batch_dims)};
}

void GatherShape(ShapeContext& c) {
  const Shape &params = c.shape(0), &indices = c.shape(1);
  if (!params.has_rank() || !indices.has_rank()) return;
  const std::optional<int64_t> spelled = c.num_inputs() > 2 ? c.scalar(2) : 0;
  if (!spelled) {
    if (c.attr("batch_dims").i() == 0) c.Set(0, Shape::OfRank(params.rank() + indices.rank() - 1));
    return;
  }
  const auto axes = ResolveGather(c.node(), *spelled, params.rank(), indices.rank());
  if (!axes) return;
  Dims front(params.dims().begin(), params.dims().begin() + axes->axis);
  for (int d = 0; d < axes->batch_dims; ++d) {
    const std::optional<int64_t> size = MeetDims(front[d], indices.dim(d));
    if (!size) return;
    front[d] = *size;
  }
  c.Set(0, Joined(Joined(front, indices, axes->batch_dims).dims(), params, axes->axis + 1));
  MovePartialValues(c);
}

// An index out of range fails on a CPU and gives zero on a GPU.
bool GatherKernel(KernelContext& c) {
  const Tensor &params = c.input(0), &indices = c.input(1);
  const std::optional<Dims> dims = c.OutputDims();
  if (!dims || (c.num_inputs() > 2 && c.input(2).rank() != 0)) return false;
  const int64_t spelled = c.num_inputs() > 2 ? c.input(2).IntAt(0) : 0;
  const GatherAxes axes = *ResolveGather(c.node(), spelled, params.rank(), indices.rank());
  const int64_t size = params.dims()[axes.axis];
  const int64_t run = ProductOfDims(params.dims(), axes.axis + 1, params.rank());
  const int64_t blocks_per_batch = ProductOfDims(params.dims(), axes.batch_dims, axes.axis);
  const int64_t picks = ProductOfDims(indices.dims(), axes.batch_dims, indices.rank());
  TensorBuilder result(params.type(), *dims);
  for (int64_t i = 0, count = ProductOfDims(*dims); i * run < count; ++i) {
    const int64_t block = i / picks;
    const int64_t index = indices.IntAt(block / blocks_per_batch * picks + i % picks);
    if (index < 0 || index >= size) return false;
    result.Append(params, (block * size + index) * run, run);
  }
  return c.Emit(std::move(result).Finish());
}

void GatherNdShape(ShapeContext& c) {
  const int64_t depth = c.shape(1).dim(-1);
  if (depth < 0 || depth > c.shape(0).rank()) return;
  const absl::Span<const int64_t> indices = c.shape(1).dims();
  c.Set(0, Joined(indices.first(indices.size() - 1), c.shape(0), depth));
}

bool GatherNdKernel(KernelContext& c) {
  const Tensor &params = c.input(0), &indices = c.input(1);
  const std::optional<Dims> dims = c.OutputDims();
  if (!dims || params.size() == 0 || params.rank() == 0) return false;
  const int depth = static_cast<int>(indices.dims().back());
  const int64_t run = ProductOfDims(params.dims(), depth, params.rank());
  TensorBuilder result(params.type(), *dims);
  for (int64_t i = 0, count = ProductOfDims(*dims); i * run < count; ++i) {
    int64_t offset = 0;
    for (int axis = 0; axis < depth; ++axis) {
      const int64_t index = indices.IntAt(i * depth + axis);
      if (index < 0 || index >= params.dims()[axis]) return false;
      offset = offset * params.dims()[axis] + index;
    }
    result.Append(params, offset * run, run);
  }
  return c.Emit(std::move(result).Finish());
}

void WhereShape(ShapeContext& c) { c.Set(0, Shape({kUnknownDim, c.shape(0).rank()})); }

bool WhereKernel(KernelContext& c) {
  const Tensor& mask = c.input(0);
  if (mask.type() != DataType::kBool || !c.InputFits(0)) return false;
  Dims dims = {0, mask.rank()};
  for (int64_t i = 0; i < mask.size(); ++i) dims[0] += mask.IntAt(i) != 0 ? 1 : 0;
  if (mask.rank() == 0 || !c.Fits(DataType::kInt64, dims)) return false;
  std::vector<int64_t> coordinates;
  for (int64_t i = 0; i < mask.size(); ++i) {
    for (int axis = 0; mask.IntAt(i) != 0 && axis < mask.rank(); ++axis) {
      coordinates.push_back(i / ProductOfDims(mask.dims(), axis + 1, mask.rank()) %
                            mask.dims()[axis]);
    }
  }
  return c.Emit(Tensor::FromInts(DataType::kInt64, dims, coordinates));
}

void DynamicPartitionShape(ShapeContext& c) {
  if (!c.shape(1).has_rank() || c.shape(0).rank() < c.shape(1).rank()) return;
  const Shape part = Joined({kUnknownDim}, c.shape(0), c.shape(1).rank());
  c.SetAll(part);
}

void DynamicStitchShape(ShapeContext& c) {
  const int count = c.num_inputs() / 2;
  std::optional<Shape> row = Shape();
  int64_t rows = 0;
  for (int i = 0; i < count; ++i) {
    const Shape &indices = c.shape(i), &data = c.shape(count + i);
    const std::optional<Tensor>& value = c.input(i).value;
    if (!value || value->type() != DataType::kInt32) rows = kUnknownDim;
    for (int64_t k = 0; rows >= 0 && k < std::min(value->size(), value->stored_count() + 1); ++k) {
      rows = std::max(rows, value->IntAt(k) + 1);
    }
    if (!indices.has_rank() || !data.has_rank()) continue;
    if (data.rank() < indices.rank()) return;
    for (int d = 0; d < indices.rank(); ++d) {
      if (!MeetDims(indices.dim(d), data.dim(d))) return;
    }
    row = Meet(*row, Joined({}, data, indices.rank()));
    if (!row) return;
  }
  if (!row->has_rank()) return;
  c.Set(0, Joined({rows}, *row, 0));
  MovePartialValues(c, count, count);
}

// The last writer of a row wins. A row that nothing writes is not initialized.
bool DynamicStitchKernel(KernelContext& c) {
  const std::optional<Dims> dims = c.OutputDims();
  if (!dims || ProductOfDims(*dims) == 0) return false;
  const int count = c.num_inputs() / 2;
  std::vector<std::pair<const Tensor*, int64_t>> writers(dims->front());
  for (int i = 0; i < count; ++i) {
    if (!c.InputFits(i)) return false;
    for (int64_t k = 0; k < c.input(i).size(); ++k) {
      if (c.input(i).IntAt(k) < 0) return false;
      writers[c.input(i).IntAt(k)] = {&c.input(count + i), k};
    }
  }
  const int64_t run = ProductOfDims(*dims, 1, dims->size());
  TensorBuilder result(c.input(count).type(), *dims);
  for (const auto& [data, row] : writers) {
    if (data == nullptr) return false;
    result.Append(*data, row * run, run);
  }
  return c.Emit(std::move(result).Finish());
}

void UniqueShape(ShapeContext& c) {
  const bool is_flat = c.num_inputs() == 1 || c.shape(0).rank() == 1;
  c.Set(0, Shape::OfRank(is_flat ? 1 : c.shape(0).rank()));
  c.Set(1, Shape({is_flat ? c.shape(0).dim(0) : kUnknownDim}));
  c.Set(2, Shape::OfRank(1));
}

void DiagShape(ShapeContext& c) {
  if (c.shape(0).has_rank()) c.Set(0, Joined(c.shape(0).dims(), c.shape(0), 0));
}

void DiagPartShape(ShapeContext& c) {
  if (c.shape(0).has_rank()) c.Set(0, Joined({}, c.shape(0), c.shape(0).rank() / 2));
}

void MatrixDiagShape(ShapeContext& c) {
  // The later versions can also pad, and fill other diagonals than the main one.
  for (int i = 1; i < std::min(c.num_inputs(), 4); ++i) {
    if (c.scalar(i) != (i == 1 ? 0 : -1)) return;
  }
  if (c.shape(0).rank() > 0) c.Set(0, Joined(c.shape(0).dims(), c.shape(0), c.shape(0).rank() - 1));
}

void MatrixDiagPartShape(ShapeContext& c) {
  if (c.shape(0).rank() < 2 || (c.num_inputs() > 1 && c.scalar(1) != 0)) return;
  Dims dims = c.shape(0).dims();
  dims.pop_back();
  dims.back() = std::min(dims.back(), c.shape(0).dim(-1));
  c.Set(0, Shape(std::move(dims)));
}

}  // namespace

void DefineGatheringOps(OpTable& ops) {
  ops.Define({"Gather", "GatherV2"})
      .Traits({Trait::kGathers})
      .Shape(GatherShape)
      .Kernel(GatherKernel)
      .Layout(layout::Gather);
  ops.Define({"GatherNd"}).Shape(GatherNdShape).Kernel(GatherNdKernel);
  ops.Define({"ScatterNd"}).Shape(OutputSpelledBy<2>);
  ops.Define({"SparseToDense"}).Shape(OutputSpelledBy<1>);
  ops.Define({"TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub", "TensorScatterMin",
              "TensorScatterMax", "ScatterNdNonAliasingAdd"})
      .Shape(SameAsInput);
  ops.Define({"Where"}).Shape(WhereShape).Kernel(WhereKernel);
  ops.Define({"DynamicPartition"}).Shape(DynamicPartitionShape);
  ops.Define({"DynamicStitch"}).Shape(DynamicStitchShape).Kernel(DynamicStitchKernel);
  ops.Define({"ParallelDynamicStitch"}).Shape(DynamicStitchShape);
  ops.Define({"Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"}).Shape(UniqueShape);
  ops.Define({"LowerBound", "UpperBound"}).Shape(OutputsLike<1>);

  ops.Define({"Diag"}).Shape(DiagShape);
  ops.Define({"DiagPart"}).Shape(DiagPartShape);
  ops.Define({"MatrixDiag", "MatrixDiagV2", "MatrixDiagV3"}).Shape(MatrixDiagShape);
  ops.Define({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"}).Shape(MatrixDiagPartShape);
  ops.Define({"MatrixBandPart", "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"})
      .Shape(SameAsInput);
}

}  // namespace grapnel
