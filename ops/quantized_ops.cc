// Quantization, real and simulated. A quantized result is followed by the two ends of its range.

#include "ops/families.h"
#include "ops/layout/rules.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

void QuantizeShape(ShapeContext& context) {
  context.Set(0, context.shape(0));
  const int64_t axis = context.attr("axis").i();
  const Shape range = axis == -1 ? Shape::Scalar() : Shape{context.shape(0).dim(axis)};
  context.Set(1, range);
  context.Set(2, range);
}

void QuantizedBinaryShape(ShapeContext& context) {
  ScalarOutputs(context);
  context.Set(0, Broadcast(context.shape(0), context.shape(1)));
}

void QuantizedMatMulShape(ShapeContext& context) {
  ScalarOutputs(context);
  context.Set(0, Shape{context.shape(0).dim(context.attr("transpose_a").b() ? 1 : 0),
                       context.shape(1).dim(context.attr("transpose_b").b() ? 0 : 1)});
}

void QuantizedReshapeShape(ShapeContext& context) {
  ScalarOutputs(context);
  context.Set(0, context.ShapeFrom(1));
}

void QuantizedConcatShape(ShapeContext& context) {
  ScalarOutputs(context);
  context.Set(0, Shape::OfRank(context.num_inputs() > 1 ? context.shape(1).rank() : -1));
}

}  // namespace

void DefineQuantizedOps(OpTable& ops) {
  ops.Define({"FakeQuantWithMinMaxArgs"}).Shape(SameAsInput).Layout(layout::FirstInputElementwise);
  ops.Define({"FakeQuantWithMinMaxVars"}).Shape(SameAsInput).Layout(layout::FirstInputElementwise);
  ops.Define({"FakeQuantWithMinMaxVarsPerChannel"}).Shape(SameAsInput);
  ops.Define({"FakeQuantWithMinMaxArgsGradient"}).Shape(SameAsInput).Layout(layout::Elementwise);
  ops.Define({"FakeQuantWithMinMaxVarsGradient"})
      .Shape(OutputsLike<0, kScalarOutput, kScalarOutput>);
  ops.Define({"FakeQuantWithMinMaxVarsPerChannelGradient", "QuantizeAndDequantizeV4Grad"})
      .Shape(OutputsLike<0, 2, 3>);
  ops.Define({"QuantizeAndDequantize", "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3",
              "QuantizeAndDequantizeV4"})
      .Shape(SameAsInput);

  ops.Define({"QuantizeV2"}).Shape(QuantizeShape);
  ops.Define({"Dequantize"}).Shape(SameAsInput);
  ops.Define({"RequantizationRange"}).Shape(ScalarOutputs);
  ops.Define({"QuantizeDownAndShrinkRange", "QuantizedBatchNormWithGlobalNormalization",
              "QuantizedBiasAdd", "QuantizedInstanceNorm", "QuantizedRelu", "QuantizedRelu6",
              "QuantizedReluX", "Requantize"})
      .Shape(OutputsLike<0, kScalarOutput, kScalarOutput>);
  ops.Define({"QuantizedAdd", "QuantizedMul"}).Shape(QuantizedBinaryShape);
  ops.Define({"QuantizedMatMul"}).Shape(QuantizedMatMulShape);
  ops.Define({"QuantizedReshape"}).Shape(QuantizedReshapeShape);
  ops.Define({"QuantizedConcat"}).Shape(QuantizedConcatShape);
}

}  // namespace grapnel
