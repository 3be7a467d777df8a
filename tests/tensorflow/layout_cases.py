"""A case for each op that has a layout rule and is not elementwise.

A case is written once for all layouts. Its images come in through a transpose and leave through the
opposite one, so all transposes vanish if, and only if, every rule in it fires.
"""

import numpy as np

from harness import tf

raw = tf.raw_ops
CASES = {}
SIZES = {"n": 2, "d": 3, "h": 6, "w": 10, "c": 4}


def case(*ops, ranks=(4, 5)):
    def register(build):
        for op in ops:
            CASES[op] = (build, ranks)
        return build

    return register


class Layout:
    def __init__(self, rank, first):
        self.spatial = "dhw"[5 - rank :]
        self.first = first
        self.axes = self.order("n" + self.spatial + "c")
        self.format = self.axes.upper()
        self.feeds = {}
        self.rng = np.random.RandomState(0)

    def order(self, axes, first=None):
        """The axes with the channel where this layout has it. Capitals are leading axes."""
        if "c" not in axes:
            return axes
        leading = "".join(a for a in axes if a == "n" or a.isupper())
        spatial = "".join(a for a in axes if a not in leading + "c")
        first = self.first if first is None else first
        return leading + ("c" + spatial if first else spatial + "c")

    def axis(self, name):
        return self.axes.index(name)

    def per_axis(self, default, **values):
        return [values.get(axis, default) for axis in self.axes]

    def shape(self, **sizes):
        return [(SIZES | sizes)[axis] for axis in self.axes]

    def feed(self, value, shape=None):
        value = np.asarray(value)
        tensor = tf.placeholder(value.dtype, value.shape if shape is None else shape)
        self.feeds[tensor] = value
        return tensor

    def random(self, *shape):
        return self.rng.uniform(0.1, 0.9, shape).astype("f")

    def image(self, axes=None, unknown="n", **sizes):
        inside = self.order(axes or self.axes)
        outside = self.order(inside, not self.first)
        shape = [(SIZES | sizes)[axis] for axis in outside]
        declared = [None if a in unknown else n for a, n in zip(outside, shape, strict=True)]
        x = self.feed(self.random(*shape), declared)
        return tf.transpose(x, [outside.index(axis) for axis in inside])

    def out(self, tensor, axes=None):
        inside = self.order(axes or self.axes)
        outside = self.order(inside, not self.first)
        if inside == outside:
            return tensor
        return tf.transpose(tensor, [inside.index(axis) for axis in outside])

    def without(self, names):
        return "".join(axis for axis in self.axes if axis not in names)

    def window(self, **more):
        strides = self.per_axis(1, h=2, w=2)
        return {"strides": strides, "padding": "SAME", "data_format": self.format} | more

    def filter(self, outputs=5):
        return tf.constant(self.random(*[2, 3, 1][-len(self.spatial) :], 4, outputs))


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


@case("AddV2")
def broadcasting(_, at):
    shape = at.shape()
    operands = [tf.constant(at.random(*shape[start:])) for start in range(len(shape) + 1)]
    for axis in range(1, len(shape)):
        ones = [1] * (len(shape) - axis - 1)
        operands.append(at.feed(at.random(shape[axis], *ones), [None, *ones]))
    return [at.out(raw.AddV2(x=at.image(), y=operand)) for operand in operands]


@case("AddN", "IdentityN")
def lists(op, at):
    if op == "AddN":
        return [at.out(raw.AddN(inputs=[at.image(), at.image(), at.image()]))]
    a, number, b = raw.IdentityN(input=[at.image(), at.feed(1.5), at.image("nwc")])
    return [at.out(a), number, at.out(b, "nwc")]


@case("Select", "SelectV2")
def select(op, at):
    conditions = [at.image() > 0.5, at.feed(True)]
    if op == "Select":
        conditions.append(at.feed([True, False]))
        return [at.out(raw.Select(condition=c, x=at.image(), y=at.image())) for c in conditions]
    return [at.out(raw.SelectV2(condition=c, t=at.image(), e=0.0)) for c in conditions]


@case("Bucketize", "Cast", "CheckNumerics", "CheckNumericsV2", "EnsureShape")
@case("FakeQuantWithMinMaxVars")
def with_arguments(op, at):
    x = at.image()
    arguments = {
        "Bucketize": {"input": x, "boundaries": [0.3, 0.6]},
        "Cast": {"x": x, "DstT": tf.float64},
        "EnsureShape": {"input": x, "shape": at.shape()},
        "FakeQuantWithMinMaxVars": {"inputs": x, "min": 0.0, "max": 1.0},
    }
    return [at.out(getattr(raw, op)(**arguments.get(op, {"tensor": x, "message": ""})))]


@case("Switch", "Merge")
def cond(_, at):
    a, b = at.image(), at.image()
    return [at.out(tf.cond(at.feed(p), lambda: a * b, lambda: -a)) for p in (True, False)]


@case("Exit")
def loop_gradient(_, at):
    x, factor = at.image(), at.image()
    _, y = tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, tf.tanh(h * factor)), (0, x))
    return [at.out(g) for g in tf.gradients(y, [x, factor], at.image())]


@case("Size", "Rank", "L2Loss")
def any_order(op, at):
    return [getattr(raw, op)(**{"t" if op == "L2Loss" else "input": at.image()})]


@case("Shape", "ShapeN", "Fill", "BroadcastTo", "BroadcastArgs")
def shapes(_, at):
    x = at.image(unknown="ndhwc")
    shape, other = raw.Shape(input=x), raw.ShapeN(input=[at.image(h=1, unknown="nw"), x])[0]
    channel, width = at.axis("c"), at.axis("w")
    wider = tf.stack([shape[i] * (2 if i == width else 1) for i in range(len(at.axes))])
    column = at.random(*at.per_axis(1, h=6)[at.axis("h") :])
    return [
        shape,
        other[1:3],
        shape[width - 1 : width + 1],
        tf.slice(shape, [channel], [1]),
        tf.gather(shape, [width, channel]),
        tf.reduce_prod(shape),
        at.out(tf.fill(wider, 2.0) + tf.concat([x, x], width)),
        at.out(tf.fill(tf.maximum(shape, other), 1.0) * x),
        at.out(tf.broadcast_to(column, raw.BroadcastArgs(s0=other, s1=shape)) * x),
    ]


@case("RandomUniform", "RandomStandardNormal", "TruncatedNormal")
def noise(op, at):
    x = at.image()
    return [at.out(tf.sign(tf.abs(getattr(raw, op)(shape=tf.shape(x), dtype=tf.float32)) + x))]


@case("BroadcastGradientArgs")
def unbroadcast(_, at):
    results = []
    bias = at.feed(at.random(*at.per_axis(1, c=4)[at.axis("c") :]))
    for operand in (at.image(h=1, unknown="nhw"), bias, at.feed(np.float32(2))):
        x, grad = at.image(unknown="nw"), at.image(unknown="nw")
        shapes = [tf.shape(x), tf.shape(operand)]
        axes = raw.BroadcastGradientArgs(s0=shapes[0], s1=shapes[1])
        for keep in (False, True):
            dx, dy = (tf.reduce_sum(grad, a, keepdims=keep) for a in axes)
            dx, dy = tf.reshape(dx, shapes[0]), tf.reshape(dy, shapes[1])
            results += [at.out(dx), at.out(dy) if operand.shape.rank == len(at.axes) else dy]
    return results


@case("ConcatOffset")
def concat_gradient(_, at):
    parts = [at.image(unknown="nc"), at.image(c=3, unknown="nc")]
    joined = tf.concat(parts, at.axis("c"))
    return [at.out(g) for g in tf.gradients(joined, parts, at.image(c=7))]


@case("Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "EuclideanNorm")
def reduction(op, at):
    x = at.image() > 0.3 if op in ("All", "Any") else at.image()
    results = []
    for names in ("c", "h", "n", "hw", "nc", at.axes):
        axes = [at.axis(name) - len(at.axes) * (name == "w") for name in names]
        results.append(at.out(getattr(raw, op)(input=x, axis=axes), at.without(names) or "n"))
        results.append(at.out(getattr(raw, op)(input=x, axis=axes, keep_dims=True)))
    fed = at.feed(np.int32([-1, 1]))
    return [*results, at.out(getattr(raw, op)(input=x, axis=fed, keep_dims=True))]


@case("ArgMax", "ArgMin")
def arg_reduction(op, at):
    run = getattr(raw, op)
    return [at.out(run(input=at.image(), dimension=at.axis(a)), at.without(a)) for a in "chn"]


@case("Cumsum", "Cumprod", "CumulativeLogsumexp")
def scan(op, at):
    return [at.out(getattr(raw, op)(x=at.image(), axis=at.axis(a))) for a in "cw"]


@case("ReverseV2", "Roll", "ReverseSequence")
def reorder(_, at):
    axes = [at.axis("c"), at.axis("h")]
    return [
        at.out(tf.reverse(at.image(), axes)),
        at.out(tf.roll(at.image(), [1, 2], axes)),
        at.out(tf.reverse_sequence(at.image(), [1, 2, 6, 4], seq_axis=axes[1], batch_axis=axes[0])),
    ]


@case("Concat", "ConcatV2", "Split", "SplitV")
def join_and_split(_, at):
    results = []
    for name in "cwn":
        axis, x = at.axis(name), at.image()
        results += [tf.concat([x, -x], axis), raw.Concat(concat_dim=axis, values=[x, at.image()])]
        results += [*tf.split(x, 2, axis), *tf.split(x, [1, -1], axis)]
    return [at.out(y) for y in results]


@case("Pack", "Unpack", "ExpandDims", "Squeeze", "OneHot")
def add_and_drop_axes(_, at):
    results = []
    for name in "nh":
        axis, rest = at.axis(name), at.without(name)
        results += [at.out(tf.stack([at.image(rest), at.image(rest)], axis))]
        results += [at.out(tf.expand_dims(at.image(rest), axis - len(at.axes)))]
        results += [at.out(y, rest) for y in tf.unstack(at.image(unknown=""), axis=axis)[:2]]
        results += [at.out(tf.squeeze(at.image(**{name: 1}), [axis]), rest)]
    channel = at.axis("c")
    planes = tf.unstack(at.image(), axis=channel)
    return [
        *results,
        at.out(tf.stack(planes[::-1], channel)),
        at.out(tf.one_hot(tf.argmax(at.image(), channel), 7, axis=channel)),
        at.out(tf.squeeze(at.image(h=1, unknown="")), at.without("h")),
    ]


@case("Gather", "GatherV2")
def gather(_, at):
    return [
        at.out(raw.Gather(params=at.image(), indices=[1, 0, 1])),
        at.out(tf.gather(at.image(), [[1, 0, 1]]), "T" + at.axes),
        at.out(tf.gather(at.image(), [3, 1], axis=at.axis("c"))),
        at.out(tf.gather(at.image(), at.feed(np.int32(2)), axis=at.axis("w")), at.without("w")),
    ]


@case("Reshape")
def reshape(_, at):
    sequence, block = "T" + at.axes, at.shape()[1:]
    flat = [-1 if a == "n" else SIZES[a] for a in at.without("h")]
    return [
        at.out(tf.reshape(at.image(sequence, T=7), [-1, *block])),
        at.out(tf.reshape(at.image(n=14), tf.stack([at.feed(np.int32(7)), -1, *block])), sequence),
        at.out(tf.reshape(at.image(h=1), flat), at.without("h")),
        at.out(tf.reshape(at.image(at.without("h")), at.shape(n=-1, h=1))),
    ]


@case("Transpose")
def transpose(_, at):
    return [at.out(-at.image())]


@case("Pad", "PadV2", "MirrorPad", "MirrorPadGrad", "Tile")
def per_axis(op, at):
    pads = np.int32(at.per_axis([0, 0], h=[1, 2], w=[2, 0], c=[0, 1]))
    vector = np.int32(at.per_axis(1, h=2, c=3)) if op == "Tile" else pads
    name = "multiples" if op == "Tile" else "paddings"
    more = {"PadV2": {"constant_values": 7.0}}.get(
        op, {"mode": "REFLECT"} if "Mirror" in op else {}
    )
    run = getattr(raw, op)
    return [at.out(run(input=at.image(), **{name: v}, **more)) for v in (vector, at.feed(vector))]


@case("Slice")
def plain_slice(_, at):
    begin, size = np.int32(at.per_axis(0, h=1, c=2)), np.int32(at.per_axis(-1, h=3, w=7))
    return [at.out(tf.slice(at.image(), b, size)) for b in (begin, at.feed(begin))]


@case("StridedSlice", "StridedSliceGrad")
def strided_slice(_, at):
    whole, fed = slice(None), at.feed(np.int32(1))

    def pick(**ranges):
        return tuple(at.per_axis(whole, **ranges))

    slices = [
        (pick(h=slice(1, None, 2), w=slice(None, 2, -3), c=slice(1, 3)), at.axes),
        (pick(h=slice(fed, 5)), at.axes),
        (pick(h=2, c=slice(None, None, -1)), at.without("h")),
        (pick(c=fed), at.without("c")),
        ((slice(1, 2),), at.axes),
        ((whole, slice(fed, 3)), at.axes),
        ((Ellipsis, slice(1, 4)), at.axes),
        ((None, Ellipsis, slice(1, 4)), "T" + at.axes),
        ((fed,), at.without("n")),
    ]
    results = []
    for index, axes in slices:
        x = at.image()
        y = x[index]
        results += [at.out(y, axes), at.out(tf.gradients(y, x, y)[0])]
    new_axis = tuple(None if a == "h" else whole for a in at.axes)
    return [*results, at.out(at.image(at.without("h"))[new_axis])]


@case("SpaceToBatchND", "BatchToSpaceND")
def batch_blocks(_, at):
    blocks = at.per_axis(1, h=2, w=3)[1:]
    margins = at.per_axis([0, 0], h=[1, 1], w=[0, 2])[1:]
    if not at.first:
        blocks, margins = blocks[:-1], margins[:-1]
    results = []
    for pads in (np.int32(margins), at.feed(np.int32(margins))):
        y = tf.space_to_batch_nd(at.image(), blocks, pads)
        results += [at.out(y), at.out(tf.batch_to_space_nd(-y, blocks, pads))]
    return results
