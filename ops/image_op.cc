#include "ops/image_op.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>

namespace grapnel {

std::optional<ImageOp> ImageOp::Of(Node node) {
  using enum Family;
  using enum Direction;
  static const auto* const ops = new absl::flat_hash_map<absl::string_view, ImageOp>{
      {"Conv", {kConvolution}},
      {"Conv2D", {kConvolution}},
      {"Conv3D", {kConvolution}},
      {"_FusedConv2D", {kConvolution}},
      {"_FusedConv3D", {kConvolution}},
      {"Conv2DBackpropInput", {kConvolution, kInputGradient, kOutput}},
      {"Conv2DBackpropInputV2", {kConvolution, kInputGradient}},
      {"Conv3DBackpropInput", {kConvolution, kInputGradient}},
      {"Conv3DBackpropInputV2", {kConvolution, kInputGradient, kOutput}},
      {"Conv2DBackpropFilter", {kConvolution, kFilterGradient, 0, kOutput}},
      {"Conv2DBackpropFilterV2", {kConvolution, kFilterGradient}},
      {"Conv3DBackpropFilter", {kConvolution, kFilterGradient}},
      {"Conv3DBackpropFilterV2", {kConvolution, kFilterGradient, 0, kOutput}},
      {"DepthwiseConv2dNative", {kDepthwise}},
      {"_FusedDepthwiseConv2dNative", {kDepthwise}},
      {"DepthwiseConv2dNativeBackpropInput", {kDepthwise, kInputGradient, kOutput}},
      {"DepthwiseConv2dNativeBackpropFilter", {kDepthwise, kFilterGradient, 0, kOutput}},
      {"MaxPool", {kMaxPool}},
      {"MaxPool3D", {kMaxPool}},
      {"MaxPoolV2", {.family = kMaxPool, .window_is_input = true}},
      {"MaxPoolGrad", {kMaxPool, kInputGradient}},
      {"MaxPool3DGrad", {kMaxPool, kInputGradient}},
      {"MaxPoolGradV2", {.family = kMaxPool, .direction = kInputGradient, .window_is_input = true}},
      {"AvgPool", {kAveragePool}},
      {"AvgPool3D", {kAveragePool}},
      {"AvgPoolGrad", {kAveragePool, kInputGradient, kOutput}},
      {"AvgPool3DGrad", {kAveragePool, kInputGradient, kOutput}},
      {"FusedBatchNorm", {kBatchNorm}},
      {"FusedBatchNormV2", {kBatchNorm}},
      {"FusedBatchNormV3", {kBatchNorm}},
      {"_FusedBatchNormEx", {kBatchNorm}},
      {"FusedBatchNormGrad", {kBatchNorm, kInputGradient, kOutput}},
      {"FusedBatchNormGradV2", {kBatchNorm, kInputGradient, kOutput}},
      {"FusedBatchNormGradV3", {kBatchNorm, kInputGradient, kOutput}},
  };
  const auto found = ops->find(node.op());
  if (found == ops->end() || node.num_inputs() != node.num_expected_inputs()) return std::nullopt;
  ImageOp op = found->second;
  const bool is_volume =
      node.attr("data_format").s().size() == 5 || node.attr("strides").list().ints.size() == 5;
  if (is_volume) op.rank = 5;
  return op;
}

}  // namespace grapnel
