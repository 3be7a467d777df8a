// Pooling and its gradients.

#include <cstdint>
#include <optional>
#include <utility>

#include "ops/families.h"
#include "ops/layout/rules.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"
#include "ops/window.h"

namespace grapnel {
namespace {

Shape Pooled(ShapeContext& context, int rank, const SlidingWindow& window,
             absl::Span<const int64_t> extents) {
  const std::optional<ImageAxes> axes = ImageAxes::Of(context.node(), rank);
  if (!axes) return {};
  Dims dims = AssumeRank(context.shape(0), rank).dims();
  // A maximum may be taken over the channels too, but no kernel pools over the batch.
  for (int axis = 1; axis < rank; ++axis) {
    const int64_t extent = extents.size() == rank ? extents[axis] : kUnknownDim;
    dims[axis] = window.Places(axis, dims[axis], extent);
  }
  return Shape(std::move(dims));
}

template <int kRank>
void PoolShape(ShapeContext& context) {
  context.Set(0, Pooled(context, kRank, SlidingWindow::Of(context.node()),
                        context.attr("ksize").list().ints));
}

void PoolV2Shape(ShapeContext& context) {
  const Dims strides = context.ints(2).value_or(Dims());
  SlidingWindow window = SlidingWindow::Of(context.node());
  window.strides = strides;
  context.Set(0, Pooled(context, 4, window, context.ints(1).value_or(Dims())));
}

void PoolWithArgmaxShape(ShapeContext& context) {
  const Shape pooled =
      Pooled(context, 4, SlidingWindow::Of(context.node()), context.attr("ksize").list().ints);
  context.Set(0, pooled);
  context.Set(1, pooled);
}

void QuantizedPoolShape(ShapeContext& context) {
  ScalarOutputs(context);
  PoolShape<4>(context);
}

}  // namespace

void DefinePoolingOps(OpTable& ops) {
  ops.Define({"AvgPool", "MaxPool"}).Shape(PoolShape<4>).Layout(layout::Pooling);
  ops.Define({"AvgPool3D", "MaxPool3D"}).Shape(PoolShape<5>).Layout(layout::Pooling);
  ops.Define({"MaxPoolV2"}).Shape(PoolV2Shape).Layout(layout::Pooling);
  ops.Define({"AvgPoolGrad"}).Shape(SpelledByOfRank<0, 4>).Layout(layout::AveragePoolingGradient);
  ops.Define({"AvgPool3DGrad"}).Shape(SpelledByOfRank<0, 5>).Layout(layout::AveragePoolingGradient);
  ops.Define({"MaxPoolGrad"}).Shape(LikeInputOfRank<0, 4>).Layout(layout::Pooling);
  ops.Define({"MaxPoolGradV2"}).Shape(LikeInputOfRank<0, 4>).Layout(layout::Pooling);
  ops.Define({"MaxPool3DGrad"}).Shape(LikeInputOfRank<0, 5>).Layout(layout::Pooling);
  ops.Define({"MaxPoolGradGrad"}).Shape(LikeInputOfRank<1, 4>).Layout(layout::Pooling);
  ops.Define({"MaxPoolGradGradV2"}).Shape(LikeInputOfRank<1, 4>).Layout(layout::Pooling);
  ops.Define({"MaxPool3DGradGrad"}).Shape(LikeInputOfRank<1, 5>).Layout(layout::Pooling);

  // These have no `data_format`.
  ops.Define({"MaxPoolWithArgmax"}).Shape(PoolWithArgmaxShape);
  ops.Define({"MaxPoolGradWithArgmax", "FractionalMaxPoolGrad"}).Shape(LikeInputOfRank<0, 4>);
  ops.Define({"MaxPoolGradGradWithArgmax"}).Shape(LikeInputOfRank<2, 4>);
  ops.Define({"QuantizedAvgPool", "QuantizedMaxPool"}).Shape(QuantizedPoolShape);
  ops.Define({"FractionalAvgPoolGrad"}).Shape(SpelledByOfRank<0, 4>);
  // They draw their windows at random, although their signatures are not stateful.
  ops.Define({"FractionalAvgPool", "FractionalMaxPool"})
      .Traits({Trait::kHiddenEffects, Trait::kRandom})
      .Shape(OutputsOfRank<4, 1, 1>);
}

}  // namespace grapnel
