// Resizing, cropping, colours, boxes and image files. All of them have the channels last.

#include <cstdint>

#include "ops/families.h"
#include "ops/layout/rules.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

Shape Resized(ShapeContext& context, int64_t batch, int size_input) {
  const Shape size = AssumeRank(context.ShapeFrom(size_input), 2);
  return {batch, size.dim(0), size.dim(1), context.shape(0).dim(3)};
}

template <int kSizeInput>
void ResizeShape(ShapeContext& context) {
  ScalarOutputs(context);  // A quantized image's range.
  context.Set(0, Resized(context, context.shape(0).dim(0), kSizeInput));
}

void CropAndResizeShape(ShapeContext& context) {
  context.Set(0, Resized(context, EitherDim(context.shape(1).dim(0), context.shape(2).dim(0)), 3));
}

void ThreeChannels(ShapeContext& context) { context.Set(0, ReplaceDim(context.shape(0), -1, 3)); }

void SuppressionShape(ShapeContext& context) {
  const bool padded = context.attr("pad_to_max_output_size").b();
  const Shape selected{padded ? context.scalar(2).value_or(kUnknownDim) : kUnknownDim};
  context.SetAll(selected);
  if (context.num_outputs() > 1) context.Set(context.num_outputs() - 1, Shape::Scalar());
}

void CombinedSuppressionShape(ShapeContext& context) {
  const int64_t batch = EitherDim(context.shape(0).dim(0), context.shape(1).dim(0));
  const int64_t boxes =
      context.attr("pad_per_class").b() ? kUnknownDim : context.scalar(3).value_or(kUnknownDim);
  context.Set(0, Shape{batch, boxes, 4});
  context.Set(1, Shape{batch, boxes});
  context.Set(2, Shape{batch, boxes});
  context.Set(3, Shape{batch});
}

void DistortedBoxShape(ShapeContext& context) {
  context.Set(0, Shape{3});
  context.Set(1, Shape{3});
  context.Set(2, Shape{1, 1, 4});
}

Shape DecodedImage(ShapeContext& context) {
  const int64_t channels = context.attr("channels").i();
  return {kUnknownDim, kUnknownDim, channels > 0 ? channels : kUnknownDim};
}

void DecodeShapeOfImage(ShapeContext& context) { context.Set(0, DecodedImage(context)); }

// With `expand_animations` the rank depends on the file.
void DecodeAnyImageShape(ShapeContext& context) {
  if (!context.attr("expand_animations").b()) context.Set(0, DecodedImage(context));
}

void DecodeGifShape(ShapeContext& context) {
  context.Set(0, Shape{kUnknownDim, kUnknownDim, kUnknownDim, 3});
}

void EncodePngShape(ShapeContext& context) { context.Set(0, DropLastAxes(context.shape(0), 3)); }

void JpegSizeShape(ShapeContext& context) { context.Set(0, Shape{3}); }

}  // namespace

void DefineImageOps(OpTable& ops) {
  ops.Define({"ResizeArea", "ResizeBicubic", "ResizeBilinear", "ResizeNearestNeighbor",
              "ResizeNearestNeighborGrad", "QuantizedResizeBilinear", "ScaleAndTranslate"})
      .Shape(ResizeShape<1>)
      .Layout(layout::ChannelsLastOnly);
  ops.Define({"ExtractGlimpse", "ExtractGlimpseV2"})
      .Traits({Trait::kHiddenEffects, Trait::kRandom})  // They pad with noise.
      .Shape(ResizeShape<1>);
  ops.Define({"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}).Shape(ResizeShape<2>);
  ops.Define({"ResizeBicubicGrad", "ResizeBilinearGrad", "ScaleAndTranslateGrad"})
      .Shape(LikeInputOfRank<1, 4>);
  ops.Define({"CropAndResize"}).Shape(CropAndResizeShape);
  ops.Define({"CropAndResizeGradBoxes"}).Shape(OutputsLike<2>);
  ops.Define({"CropAndResizeGradImage"}).Shape(SpelledByOfRank<3, 4>);

  ops.Define({"AdjustContrast", "AdjustContrastv2", "AdjustHue", "AdjustSaturation",
              "DrawBoundingBoxes", "DrawBoundingBoxesV2"})
      .Shape(SameAsInput);
  ops.Define({"HSVToRGB", "RGBToHSV"}).Shape(ThreeChannels);

  ops.Define({"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3",
              "NonMaxSuppressionV4", "NonMaxSuppressionV5", "NonMaxSuppressionWithOverlaps"})
      .Shape(SuppressionShape);
  ops.Define({"CombinedNonMaxSuppression"}).Shape(CombinedSuppressionShape);
  ops.Define({"SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2",
              "StatelessSampleDistortedBoundingBox"})
      .Traits({Trait::kRandom})
      .Shape(DistortedBoxShape);

  ops.Define({"DecodeAndCropJpeg", "DecodeBmp", "DecodeJpeg", "DecodePng"})
      .Shape(DecodeShapeOfImage);
  ops.Define({"DecodeImage"}).Shape(DecodeAnyImageShape);
  ops.Define({"DecodeGif"}).Shape(DecodeGifShape);
  ops.Define({"EncodeJpeg", "EncodeJpegVariableQuality"}).Shape(ScalarOutputs);
  ops.Define({"EncodePng"}).Shape(EncodePngShape);
  ops.Define({"ExtractJpegShape"}).Shape(JpegSizeShape);
}

}  // namespace grapnel
