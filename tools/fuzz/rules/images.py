"""Ops with a data_format, in both formats and in ranks 4 and 5, and their gradients."""

import math
from collections.abc import Sequence
from typing import Any

from fuzz.builder import Builder, Rule
from fuzz.rules.arithmetic import scale_and_shift
from fuzz.rules.arrays import other_layout
from fuzz.value import Value, need


class Image:
    """A tensor read as a batch of images or volumes."""

    def __init__(self, b: Builder, x: Value, ranks: Sequence[int] = (4, 5)):
        need(x.rank in ranks and x.dtype == "float32")
        self.first = x.channels_first != b.chance(0.05)
        self.x = b.tame(x).but(channels_first=self.first)
        self.batch = x.shape[0]
        self.channels = x.shape[1 if self.first else -1]
        self.space = x.shape[2:] if self.first else x.shape[1:-1]
        axes = "DHW"[5 - x.rank :]
        self.data_format = f"NC{axes}" if self.first else f"N{axes}C"

    def arrange(self, batch: Any, space: Sequence[Any], channels: Any) -> list[Any]:
        return [batch, channels, *space] if self.first else [batch, *space, channels]


class Window:
    """A random sliding window over an image: its attributes, and the sizes that it gives."""

    def __init__(self, b: Builder, image: Image, dilate: bool = False, explicit: bool = False):
        self.size = [min(b.pick(1, 2, 3, 3), n) for n in image.space]
        strides = [b.pick(1, 1, 1, 2)] * len(self.size)
        rates = [
            2 if dilate and strides[0] == 1 and 2 * k - 1 <= n and b.chance(0.2) else 1
            for k, n in zip(self.size, image.space, strict=True)
        ]
        padding = b.pick("SAME", "SAME", "VALID", "EXPLICIT" if explicit else "SAME")
        pads = [[b.rng.randrange(k) * (padding == "EXPLICIT") for _ in "lr"] for k in self.size]
        self.space = [
            math.ceil((n if padding == "SAME" else n + sum(pad) - (k - 1) * rate) / stride)
            for n, k, rate, pad, stride in zip(
                image.space, self.size, rates, pads, strides, strict=True
            )
        ]
        self.attrs: dict[str, Any] = {
            "data_format": image.data_format,
            "padding": padding,
            "strides": image.arrange(1, strides, 1),
        }
        if 2 in rates:
            self.attrs["dilations"] = image.arrange(1, rates, 1)
        if padding == "EXPLICIT":
            pairs = image.arrange([0, 0], pads, [0, 0])
            self.attrs["explicit_paddings"] = [n for pair in pairs for n in pair]


def _filter(b: Builder, shape: Sequence[int]) -> Value:
    scale = 1.5 * math.prod(shape[:-1]) ** -0.5
    if b.chance(0.15):
        return b.placeholder("float32", shape, scale)
    w = b.weights(shape, scale)
    return b.op("Identity", [w]) if b.chance(0.2) else w


def _fused_batch_norm(b: Builder, image: Image, training: bool) -> Value:
    x, per_channel = image.x, [image.channels]
    version = "V3" if x.rank == 5 else b.pick("", "V2", "V3", "V3")
    gamma, beta = b.weights(per_channel), b.weights(per_channel)
    moments = [b.weights(per_channel), b.positive(per_channel)]
    if training and b.chance(0.5):
        moments = [b.const([], "float32")] * 2
    # In training a large epsilon keeps a channel of nearly equal values from magnifying rounding.
    epsilon = 0.25 if training else b.pick(1e-3, 0.1)
    attrs = {"data_format": image.data_format, "is_training": training, "epsilon": epsilon}
    shapes = [x.shape, *[per_channel] * 4]
    op, inputs = f"FusedBatchNorm{version}", [x, gamma, beta, *moments]
    if b.traced or not training or b.chance(0.5):
        outputs = b.ops(op, inputs, shapes[:3], exact=False, scale=x.scale + 2, **attrs)
        if b.chance(0.2) and not b.traced:
            b.fetch(outputs[b.pick(1, 2)])
        return outputs[0]
    y, _, _, *reserved = b.scope.emit(op, inputs, attrs)
    inputs = [y.but(shape=x.shape, channels_first=image.first), x, gamma, *reserved]
    dx, dgamma = b.ops(
        f"FusedBatchNormGrad{version}", inputs, shapes[:2], exact=False, scale=4, **attrs
    )
    b.fetch(dgamma)
    return dx


def _tail(b: Builder, y: Value) -> Value:
    y = scale_and_shift(b, y)
    if y.rank <= 5 and b.chance(0.35):
        y = _fused_batch_norm(b, Image(b, y), training=b.chance(0.15))
    return b.op(b.pick("Relu", "Relu6"), [y]) if b.chance(0.2) and not b.traced else y


def convolution(b: Builder, x: Value) -> Value:
    image = Image(b, x)
    depthwise = x.rank == 4 and b.chance(0.25)
    backward = not b.traced and b.chance(0.25)
    plain = not (b.traced or backward)  # The CPU's gradient kernels do not dilate.
    window = Window(b, image, dilate=plain and x.rank == 4 and not depthwise, explicit=x.rank == 4)
    depth = b.pick(1, 1, 2) if depthwise else b.pick(1, 2, 4, 5, image.channels)
    w = _filter(b, [*window.size, image.channels, depth])
    shape = image.arrange(image.batch, window.space, depth * (image.channels if depthwise else 1))
    op = "DepthwiseConv2dNative" if depthwise else f"Conv{x.rank - 2}D"
    options = {"exact": False, "scale": 1.2 * image.x.scale, **window.attrs}
    y = b.op(op, [image.x, w], shape, **options)
    if not backward:
        return _tail(b, y)
    suffix = "V2" * (x.rank == 5)
    if b.chance(0.4):
        inputs = [image.x, b.shape_of(w), y]
        b.fetch(b.op(f"{op}BackpropFilter{suffix}", inputs, w.shape, **options))
    inputs = [b.shape_of(image.x), _filter(b, w.shape), y]
    dx = b.op(f"{op}BackpropInput{suffix}", inputs, x.shape, **options)
    return _tail(b, dx.but(channels_first=image.first))


def padded_convolution(b: Builder, x: Value) -> Value:
    """A Pad before a VALID convolution, which sometimes amounts to SAME."""
    image = Image(b, x, [4])
    size, stride = b.pick(2, 3, 3), b.pick(1, 2)
    pads = [b.pick([1, 1], [1, 1], [0, 1], [1, 0]) for _ in image.space]
    space = [n + sum(pad) for n, pad in zip(image.space, pads, strict=True)]
    need(min(space) >= size)
    paddings = b.const(image.arrange([0, 0], pads, [0, 0]))
    padded = b.op("Pad", [image.x, paddings], image.arrange(image.batch, space, image.channels))
    shape = image.arrange(image.batch, [(n - size) // stride + 1 for n in space], 3)
    strides = image.arrange(1, [stride] * 2, 1)
    attrs = {"data_format": image.data_format, "strides": strides, "padding": "VALID"}
    w = _filter(b, [size, size, image.channels, 3])
    return _tail(b, b.op("Conv2D", [padded, w], shape, exact=False, **attrs))


def atrous_convolution(b: Builder, x: Value) -> Value:
    """A dilated convolution as TensorFlow 1 spells it."""
    image = Image(b, x, [4])
    extra = [n % 2 for n in image.space]
    space = [(n + 1) // 2 + 1 for n in image.space]
    lead = [1] * image.first  # Channels first, the channel is a block axis of size one.
    block = b.const([*lead, 2, 2])
    paddings = b.maybe_hidden(b.const([[0, 0]] * len(lead) + [[1, 1 + n] for n in extra]))
    crops = b.maybe_hidden(b.const([[0, 0]] * len(lead) + [[0, n] for n in extra]))
    shape = image.arrange(4 * image.batch, space, image.channels)
    y = b.op("SpaceToBatchND", [image.x, block, paddings], shape)
    attrs = {"data_format": image.data_format, "strides": [1] * 4, "padding": "VALID"}
    shape = image.arrange(4 * image.batch, [n - 1 for n in space], 3)
    y = b.op("Conv2D", [y, _filter(b, [2, 2, image.channels, 3])], shape, exact=False, **attrs)
    y = b.op("BatchToSpaceND", [y, block, crops], image.arrange(image.batch, image.space, 3))
    return _tail(b, y)


def signal_convolution(b: Builder, x: Value) -> Value:
    """A convolution along one axis, as TensorFlow spells it: on an image of one row."""
    need(x.rank in (3, 4) and x.dtype == "float32")
    x, first = b.tame(x), x.channels_first
    if x.rank == 4:
        axis = 2 if first else 1
        x = b.op("Mean", [x, b.const(axis)], x.shape[:axis] + x.shape[axis + 1 :], exact=False)
    batch, length, channels = (x.shape[i] for i in ((0, 2, 1) if first else (0, 1, 2)))

    def shape(batch: int, space: list[int], depth: int) -> list[int]:
        return [batch, depth, *space] if first else [batch, *space, depth]

    rate = b.pick(1, 2)
    block = b.const([1] * first + [rate])
    margins = b.maybe_hidden(b.const([[0, 0]] * first + [[0, length % rate]]))
    rows, part = rate * batch, math.ceil(length / rate)
    if rate > 1:
        x = b.op("SpaceToBatchND", [x, block, margins], shape(rows, [part], channels))
    x = b.op("ExpandDims", [x, b.const(1 + first)], shape(rows, [1, part], channels))
    attrs = {"data_format": "NCHW" if first else "NHWC", "strides": [1] * 4, "padding": "SAME"}
    w = _filter(b, [1, 2, channels, 3])
    y = b.op("Conv2D", [x, w], shape(rows, [1, part], 3), exact=False, **attrs)
    y = b.op("Squeeze", [y], shape(rows, [part], 3), squeeze_dims=[1 + first])
    if rate > 1:
        y = b.op("BatchToSpaceND", [y, block, margins], shape(batch, [length], 3))
    return scale_and_shift(b, y.but(channels_first=first))


def pool(b: Builder, x: Value) -> Value:
    image = Image(b, x)
    x, average = image.x, b.chance(0.5)
    need(average or x.exact or not b.traced)
    window = Window(b, image)
    op = ("AvgPool" if average else "MaxPool") + "3D" * (x.rank == 5)
    attrs = window.attrs | {"ksize": image.arrange(1, window.size, 1)}
    shape = image.arrange(image.batch, window.space, image.channels)
    if op == "MaxPool" and b.chance(0.3):
        vectors = [b.const(attrs.pop(key)) for key in ("ksize", "strides")]
        return b.op("MaxPoolV2", [x, *vectors], shape, **attrs)
    y = b.op(op, [x], shape, exact=not average, **attrs)
    if b.traced or not (average or x.exact) or b.chance(0.7):
        return y
    inputs = [b.shape_of(x), y] if average else [x, y, b.weights(shape)]
    dx = b.op(f"{op}Grad", inputs, x.shape, exact=False, scale=3 * x.scale, **attrs)
    return dx.but(channels_first=image.first)


def bias(b: Builder, x: Value) -> Value:
    image = Image(b, x)
    x, layout = image.x, "NCHW" if image.first else "NHWC"
    if b.chance(0.2) and not b.traced and x.size <= 100 * image.channels:
        b.fetch(b.op("BiasAddGrad", [x], [image.channels], exact=False, data_format=layout))
    term = b.mate(x.but(exact=False), [image.channels])
    return b.op("BiasAdd", [x, term], x.shape, scale=x.scale + term.scale, data_format=layout)


def batch_norm(b: Builder, x: Value) -> Value:
    return _fused_batch_norm(b, Image(b, x), training=b.chance(0.4))


def space_and_depth(b: Builder, x: Value) -> Value:
    image = Image(b, x, [4])
    if image.channels % 4 == 0:
        op, space, channels = "DepthToSpace", [2 * n for n in image.space], image.channels // 4
    else:
        need(all(n % 2 == 0 for n in image.space))
        op, space, channels = "SpaceToDepth", [n // 2 for n in image.space], image.channels * 4
    shape = image.arrange(image.batch, space, channels)
    return b.op(op, [image.x], shape, block_size=2, data_format=image.data_format)


def channels_last_only(b: Builder, x: Value) -> Value:
    image = Image(b, x, [4])
    need(not image.first)
    if b.chance(0.3):
        return b.op("LRN", [image.x], exact=False, depth_radius=1)
    size = [b.rng.randint(2, 6) for _ in image.space]
    op = b.pick("ResizeBilinear", "ResizeNearestNeighbor")
    shape = image.arrange(image.batch, size, image.channels)
    return b.op(op, [image.x, b.const(size)], shape, exact=False)


def gate(b: Builder, x: Value) -> Value:
    """Squeeze and excitation: a mean over space scales the channels."""
    image = Image(b, x)
    x, keep = image.x, b.chance(0.5)
    axes = b.const(range(2, x.rank) if image.first else range(1, x.rank - 1))
    kept = image.arrange(image.batch, [1] * len(image.space), image.channels)
    mean = b.op(
        "Mean",
        [x, axes],
        kept if keep else [image.batch, image.channels],
        keep_dims=keep,
        exact=False,
    )
    if not keep:
        mean = b.op("Reshape", [mean, b.const([b.pick(-1, image.batch), *kept[1:]])], kept)
    mean = mean.but(channels_first=image.first)
    mean = convolution(b, mean) if b.chance(0.3) else mean
    need(mean.shape == tuple(kept))
    return b.op("Mul", [x, b.op("Sigmoid", [mean], scale=1)])


def in_double(b: Builder, x: Value) -> Value:
    """A convolution in another type, between casts."""
    image = Image(b, x, [4])
    window = Window(b, image)
    w = b.weights([*window.size, image.channels, 2], 0.3, "float64")
    shape = image.arrange(image.batch, window.space, 2)
    wide = b.op("Cast", [image.x], DstT="float64", scale=image.x.scale)
    y = scale_and_shift(b, b.op("Conv2D", [wide, w], shape, exact=False, **window.attrs))
    return b.op("Cast", [y], DstT="float32", scale=y.scale)


def sandwich(b: Builder, x: Value) -> Value:
    need(x.rank in (4, 5) and x.dtype == "float32")
    return other_layout(b, b.pick(convolution, pool, batch_norm, bias)(b, other_layout(b, x)))


RULES: dict[Rule, float] = {
    convolution: 12,
    padded_convolution: 1.5,
    atrous_convolution: 1,
    signal_convolution: 1.5,
    pool: 4,
    bias: 2,
    batch_norm: 2.5,
    space_and_depth: 2,
    channels_last_only: 1,
    gate: 1.5,
    in_double: 0.5,
    sandwich: 2,
}
