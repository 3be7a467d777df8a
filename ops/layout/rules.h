#pragma once

// The layout rules that the op families refer to.

namespace grapnel {

class LayoutRule;

namespace layout {

// Ops with a `data_format`.
bool Convolution(LayoutRule& rule);
bool ConvolutionInputGradient(LayoutRule& rule);
bool ConvolutionFilterGradient(LayoutRule& rule);
bool FusedConvolution(LayoutRule& rule);
bool Pooling(LayoutRule& rule);
bool AveragePoolingGradient(LayoutRule& rule);
bool BatchNorm(LayoutRule& rule);
bool BatchNormGradient(LayoutRule& rule);
bool DepthBlocks(LayoutRule& rule);
bool Bias(LayoutRule& rule);
bool BiasGradient(LayoutRule& rule);
// These never convert. They only tell which axis is which on their other side.
bool ChannelsLastOnly(LayoutRule& rule);
bool LastAxisOnly(LayoutRule& rule);

// Ops that treat all axes alike.
bool Elementwise(LayoutRule& rule);
bool FirstInputElementwise(LayoutRule& rule);
bool EachPortForwards(LayoutRule& rule);
bool ControlFlow(LayoutRule& rule);
bool Select(LayoutRule& rule);
bool EnsureShape(LayoutRule& rule);
bool AnyOrder(LayoutRule& rule);

// Ops on shapes, and ops that make a tensor from one.
bool ShapeReader(LayoutRule& rule);
bool FromShape(LayoutRule& rule);
bool RandomFromShape(LayoutRule& rule);
bool BroadcastTo(LayoutRule& rule);
bool BroadcastArgs(LayoutRule& rule);
bool BroadcastGradientArgs(LayoutRule& rule);
bool ConcatOffset(LayoutRule& rule);
// The Reshape of Reshape(Sum(gradient, BroadcastGradientArgs(a, b)), a).
bool Unbroadcast(LayoutRule& rule);

// Ops that name axes.
bool Reduction(LayoutRule& rule);
bool AlongAxes(LayoutRule& rule);
bool Roll(LayoutRule& rule);
bool ReverseSequence(LayoutRule& rule);
bool Concat(LayoutRule& rule);
bool Split(LayoutRule& rule);
bool Pack(LayoutRule& rule);
bool Unpack(LayoutRule& rule);
bool ExpandDims(LayoutRule& rule);
bool Squeeze(LayoutRule& rule);
bool Gather(LayoutRule& rule);
bool OneHot(LayoutRule& rule);
bool Reshape(LayoutRule& rule);
bool Transpose(LayoutRule& rule);

// Ops with a vector that has an element for each axis.
bool PerAxis(LayoutRule& rule);
bool Slice(LayoutRule& rule);
bool StridedSlice(LayoutRule& rule);
bool StridedSliceGradient(LayoutRule& rule);
bool BatchBlocks(LayoutRule& rule);

}  // namespace layout
}  // namespace grapnel
