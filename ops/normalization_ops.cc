// Bias, batch normalization, local response normalization and softmax.

#include <cstdint>
#include <optional>

#include "ops/families.h"
#include "ops/layout/rules.h"
#include "ops/properties.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"
#include "ops/window.h"

namespace grapnel {
namespace {

// Of an operand of any rank from 2 up.
std::optional<int> ChannelAxis(Node node) {
  const std::optional<ImageAxes> axes = ImageAxes::Of(node, 4);
  return axes ? std::optional(axes->channels_first ? 1 : -1) : std::nullopt;
}

void BiasAddShape(ShapeContext& context) {
  const Shape& value = context.shape(0);
  const std::optional<int> axis = ChannelAxis(context.node());
  const bool is_unsure = axis == 1 && value.rank() != 4 && HasOldBias(context.node());
  if (!axis || is_unsure) return context.Set(0, value);
  context.Set(0, ReplaceDim(value, *axis, EitherDim(value.dim(*axis), context.shape(1).dim(0))));
}

void BiasAddGradShape(ShapeContext& context) {
  const std::optional<int> axis = ChannelAxis(context.node());
  context.Set(0, Shape{axis ? context.shape(0).dim(*axis) : kUnknownDim});
}

// Sets output 0 from the image and its scale, and returns the number of channels.
int64_t SetNormalized(ShapeContext& context, const Shape& image, const Shape& scale) {
  const std::optional<int> axis = ChannelAxis(context.node());
  if (!axis) return kUnknownDim;
  const int64_t channels = EitherDim(image.dim(*axis), scale.dim(0));
  const int rank = context.attr("data_format").s().size() == 5 ? 5 : 4;
  context.Set(0, ReplaceDim(image.has_rank() ? image : Shape::OfRank(rank), *axis, channels));
  return channels;
}

void BatchNormShape(ShapeContext& context) {
  const int64_t channels = SetNormalized(context, context.shape(0), context.shape(1));
  for (int port = 1; port <= 4; ++port) context.Set(port, Shape{channels});
}

void BatchNormGradShape(ShapeContext& context) {
  const int64_t channels =
      SetNormalized(context, EitherShape(context.shape(0), context.shape(1)), context.shape(2));
  for (const int port : {1, 2}) context.Set(port, Shape{channels});
  // Outputs 3 and 4 are declared as empty vectors, and oneDNN makes them scalars.
}

void GlobalNormalizationGradShape(ShapeContext& context) {
  context.Set(0, AssumeRank(context.shape(0), 4));
  for (int port = 1; port <= 4; ++port) context.Set(port, AssumeRank(context.shape(1), 1));
}

void LrnGradShape(ShapeContext& context) {
  context.Set(0, AssumeRank(EitherShape(context.shape(0), context.shape(1)), 4));
}

}  // namespace

void DefineNormalizationOps(OpTable& ops) {
  ops.Define({"BiasAdd"}).Shape(BiasAddShape).Layout(layout::Bias);
  ops.Define({"BiasAddV1"}).Shape(BiasAddShape);
  ops.Define({"BiasAddGrad"}).Shape(BiasAddGradShape).Layout(layout::BiasGradient);

  ops.Define({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"})
      .Traits({Trait::kBatchNorm})
      .Shape(BatchNormShape)
      .Layout(layout::BatchNorm);
  ops.Define({"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"})
      .Shape(BatchNormGradShape)
      .Layout(layout::BatchNormGradient);
  ops.Define({"_FusedBatchNormEx"}).Shape(BatchNormShape);
  ops.Define({"BatchNormWithGlobalNormalization"}).Shape(LikeInputOfRank<0, 4>);
  ops.Define({"BatchNormWithGlobalNormalizationGrad"}).Shape(GlobalNormalizationGradShape);

  ops.Define({"LRN"}).Shape(LikeInputOfRank<0, 4>).Layout(layout::ChannelsLastOnly);
  ops.Define({"LRNGrad"}).Shape(LrnGradShape);
  ops.Define({"Softmax", "LogSoftmax"})
      .Shape(SameAsInput)
      .Layout(layout::LastAxisOnly)
      .Traits({Trait::kIgnoresZeroSign});
}

}  // namespace grapnel
