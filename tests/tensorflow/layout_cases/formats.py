"""Ops with a data_format."""

import numpy as np

from harness import tf
from layout_cases.layout import case

raw = tf.raw_ops


def ranks_of(op):
    return (5,) if "3D" in op else (4,)


def formatted(*ops):
    def register(build):
        for op in ops:
            case(op, ranks=ranks_of(op))(build)
        return build

    return register


@formatted("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def convolution(op, at):
    run = getattr(raw, op)
    results = [run(input=at.image(), filter=at.filter(), **at.window())]
    if op == "Conv2D":
        pads = [n for pair in at.per_axis([0, 0], h=[1, 2], w=[0, 3]) for n in pair]
        window = at.window(padding="EXPLICIT", explicit_paddings=pads, strides=[1] * 4)
        dilations = at.per_axis(1, h=2, w=3)
        results.append(run(input=at.image(), filter=at.filter(), dilations=dilations, **window))
    return [at.out(y) for y in results]


@case("_FusedConv2D", ranks=(4,))
def fused_convolution(op, at):
    if not at.first:
        return None  # It is never converted to channels first.
    y = raw.Conv2D(input=at.image(), filter=at.filter(), **at.window())
    attrs = {key: y.op.node_def.attr[key] for key in ("T", "strides", "padding", "data_format")}
    attrs["num_args"] = tf.AttrValue(i=1)
    attrs["num_host_args"] = tf.AttrValue(i=0)
    attrs["TArgs"] = tf.AttrValue(list={"type": [tf.float32.as_datatype_enum]})
    attrs["fused_ops"] = tf.AttrValue(list={"s": [b"BiasAdd", b"Relu"]})
    inputs = [*y.op.inputs, tf.constant(at.random(5))]
    return [at.out(y.graph.create_op(op, inputs, [tf.float32], attrs=attrs).outputs[0])]


@formatted("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
def input_gradient(op, at):
    depthwise = op.startswith("Depthwise")
    return [
        at.out(
            getattr(raw, op)(
                input_sizes=sizes,
                filter=at.filter(2 if depthwise else 8),
                out_backprop=at.image(h=3, w=5, c=8),
                **at.window(),
            )
        )
        for sizes in (at.shape(), at.feed(np.int32(at.shape())), tf.shape(at.image()))
    ]


@formatted("Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter")
def filter_gradient(op, at):
    sizes = at.filter(2 if op.startswith("Depthwise") else 8).shape
    images = {"input": at.image(), "out_backprop": at.image(h=3, w=5, c=8)}
    return [getattr(raw, op)(filter_sizes=sizes, **images, **at.window())]


@formatted("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2")
def pooling(op, at):
    image = {"value" if op == "AvgPool" else "input": at.image()}
    return [at.out(getattr(raw, op)(**image, **at.window(ksize=at.per_axis(1, h=2, w=3))))]


@formatted("AvgPoolGrad", "AvgPool3DGrad")
def average_pooling_gradient(op, at):
    window = at.window(ksize=at.per_axis(1, h=2, w=3))
    shape = at.feed(np.int32(at.shape()))
    return [at.out(getattr(raw, op)(orig_input_shape=shape, grad=at.image(h=3, w=5), **window))]


@formatted("MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad")
@formatted("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad")
def max_pooling_gradient(op, at):
    window = at.window(ksize=at.per_axis(1, h=2, w=3))
    x = at.image()
    y = (raw.MaxPool3D if "3D" in op else raw.MaxPool)(input=x, **window)
    grad = at.image() if "GradGrad" in op else at.image(h=3, w=5)
    return [at.out(getattr(raw, op)(orig_input=x, orig_output=y, grad=grad, **window))]


@case("FusedBatchNorm", "FusedBatchNormV2", ranks=(4,))
@case("FusedBatchNormV3")
def batch_norm(op, at):
    vectors = {name: at.random(4) for name in ("scale", "offset", "mean", "variance")}
    y, mean, *_ = getattr(raw, op)(x=at.image(), data_format=at.format, **vectors)
    return [at.out(y), mean]


@case("FusedBatchNormGrad", "FusedBatchNormGradV2", ranks=(4,))
@case("FusedBatchNormGradV3")
def batch_norm_gradient(op, at):
    common = {"x": at.image(), "scale": at.random(4), "data_format": at.format}
    forward = getattr(raw, op.replace("Grad", ""))(offset=[0] * 4, mean=[], variance=[], **common)
    saved = {f"reserve_space_{i + 1}": tensor for i, tensor in enumerate(forward[3:])}
    x, scale, *_ = getattr(raw, op)(y_backprop=at.image(), **saved, **common)
    return [at.out(x), scale]


@formatted("SpaceToDepth", "DepthToSpace")
def depth_blocks(op, at):
    return [at.out(getattr(raw, op)(input=at.image(c=8), block_size=2, data_format=at.format))]


@case("BiasAdd", "BiasAddGrad")
def bias(op, at):
    data_format = "NCHW" if at.first else "NHWC"
    if op == "BiasAddGrad":
        return [raw.BiasAddGrad(out_backprop=at.image(), data_format=data_format)]
    return [at.out(raw.BiasAdd(value=at.image(), bias=at.random(4), data_format=data_format))]
