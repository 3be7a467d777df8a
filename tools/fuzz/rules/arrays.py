"""Ops that move data, and arithmetic on shapes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzz.builder import Builder, Rule
from fuzz.value import INTEGERS, WILD, Shape, Value, need


def _with(shape: Shape, axis: int, *sizes: int) -> Shape:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def permute(b: Builder, x: Value, order: Sequence[int]) -> Value:
    return b.op("Transpose", [x, b.index(order)], [x.shape[axis] for axis in order])


def other_layout(b: Builder, x: Value) -> Value:
    need(x.rank >= 3)
    order = (
        [0, *range(2, x.rank), 1] if x.channels_first else [0, x.rank - 1, *range(1, x.rank - 1)]
    )
    return permute(b, x, order).but(channels_first=not x.channels_first)


def transpose(b: Builder, x: Value) -> Value:
    order = b.rng.sample(range(x.rank), x.rank)
    if x.rank >= 2 and b.chance(0.3):
        order = [1, 0, *range(2, x.rank)]
    x = permute(b, x, order)
    if b.chance(0.3):
        x = permute(b, b.op(b.pick("Identity", "Neg"), [x]), np.argsort(order).tolist())
    return x


def reshape(b: Builder, x: Value) -> Value:
    if b.chance(0.2):
        flat = b.op("Reshape", [x, b.const([-1])], [x.size])
        return b.op("Reshape", [b.op(b.pick("Identity", "Neg"), [flat]), b.shape_of(x)], x.shape)
    axis, _ = b.axis(x.rank)
    axis = b.pick(0, axis)
    factor = b.pick(*(f for f in (1, 2, 3) if x.shape[axis] % f == 0))
    shape = b.pick(
        _with(x.shape, axis, factor, x.shape[axis] // factor),
        (*x.shape[:axis], math.prod(x.shape[axis : axis + 2]), *x.shape[axis + 2 :]),
        (x.shape[0], math.prod(x.shape[1:])),
        tuple(size for size in x.shape if size != 1),
        tuple(b.rng.sample(x.shape, x.rank)),
    )
    stated = _with(shape, b.axis(len(shape))[0], -1) if shape and b.chance(0.5) else shape
    if not shape or b.chance(0.6):
        return b.op("Reshape", [x, b.index(stated)], shape)
    sizes = [b.dimension(x, x.shape.index(n)) if n in x.shape else b.const(n) for n in stated]
    return b.op("Reshape", [x, b.op("Pack", [sizes], [len(sizes)])], shape)


def expand(b: Builder, x: Value) -> Value:
    need(x.rank < 5)
    axis, spelled = b.axis(x.rank + 1)
    return b.op("ExpandDims", [x, b.index(spelled)], (*x.shape[:axis], 1, *x.shape[axis:]))


def squeeze(b: Builder, x: Value) -> Value:
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    need(ones)
    axes = b.rng.sample(ones, b.rng.randint(0, len(ones)))
    shape = [size for axis, size in enumerate(x.shape) if axis not in (axes or ones)]
    attrs = {"squeeze_dims": [axis - x.rank * b.chance(0.3) for axis in axes]} if axes else {}
    return b.op("Squeeze", [x], shape, **attrs)


def concat(b: Builder, x: Value) -> Value:
    axis, spelled = b.axis(x.rank)
    for _ in range(b.pick(1, 1, 2)):
        sizes = [b.pick(x.shape[axis], x.shape[axis], 1, 2, 0) for _ in range(b.pick(1, 1, 2))]
        parts = [x, *(b.mate(x, _with(x.shape, axis, size)) for size in sizes)]
        b.rng.shuffle(parts)
        shape = _with(x.shape, axis, x.shape[axis] + sum(sizes))
        if b.chance(0.1) and not b.traced:
            x = b.op("Concat", [b.const(axis), parts], shape)
        else:
            x = b.op("ConcatV2", [parts, b.const(spelled)], shape)
    return x


def _some_or_rejoined(b: Builder, parts: list[Value], op: str, x: Value, axis: int) -> Value:
    if len(parts) < 2 or b.chance(0.7):
        b.pool += parts[:2]
        return b.rng.choice(parts)
    parts = b.pick(parts, parts, parts[::-1])
    if op == "Pack":
        return b.op(op, [parts], x.shape, axis=axis).like(x)
    return b.op(op, [parts, b.const(axis)], x.shape)


def split(b: Builder, x: Value) -> Value:
    axis, spelled = b.axis(x.rank)
    size = x.shape[axis]
    if size > 1 and b.chance(0.4):
        first = b.rng.randint(1, size - 1)
        shapes = [_with(x.shape, axis, n) for n in (first, size - first)]
        sizes = b.index([first, b.pick(size - first, -1)])
        parts = b.ops("SplitV", [x, sizes, b.const(spelled)], shapes, num_split=2)
    else:
        count = b.pick(*(n for n in (1, 2, 2, 3, 3, 4) if size % n == 0))
        shapes = [_with(x.shape, axis, size // count)] * count
        parts = b.ops("Split", [b.const(spelled), x], shapes, num_split=count)
    return _some_or_rejoined(b, parts, "ConcatV2", x, axis)


def pack(b: Builder, x: Value) -> Value:
    need(x.rank < 5)
    axis, spelled = b.axis(x.rank + 1)
    parts = [x, *(b.mate(x, x.shape) for _ in range(b.pick(0, 1, 2)))]
    return b.op("Pack", [parts], (*x.shape[:axis], len(parts), *x.shape[axis:]), axis=spelled)


def unpack(b: Builder, x: Value) -> Value:
    axis, spelled = b.axis(x.rank)
    count = x.shape[axis]
    need(count <= 5)
    parts = b.ops("Unpack", [x], [_with(x.shape, axis)] * count, num=count, axis=spelled)
    return _some_or_rejoined(b, parts, "Pack", x, axis)


def plain_slice(b: Builder, x: Value) -> Value:
    need(x.rank)
    begin = [b.pick(0, 0, b.rng.randrange(size)) for size in x.shape]
    rest = [size - start for size, start in zip(x.shape, begin, strict=True)]
    shape = [b.pick(n, n, b.rng.randint(1, n)) for n in rest]
    sizes = [-1 if n == left and b.chance(0.5) else n for n, left in zip(shape, rest, strict=True)]
    return b.op("Slice", [x, b.maybe_hidden(b.const(begin)), b.maybe_hidden(b.const(sizes))], shape)


def strided_slice(b: Builder, x: Value) -> Value | None:
    need(x.rank)
    items: list[Any] = []
    for size in x.shape:
        start, stop = (b.pick(None, None, b.rng.randint(-size - 1, size + 1)) for _ in range(2))
        part = slice(start, stop, b.pick(1, 1, 2, -1, -2))
        items.append(b.pick(slice(None), slice(None), slice(None), part, part, b.axis(size)[1]))
    cut = b.rng.randint(0, x.rank)
    items = b.pick(items, items, items[: cut or 1], [*items[:cut], ..., *items[cut + 2 :]])
    if b.chance(0.2):
        items.insert(b.rng.randint(0, len(items)), None)

    vectors, masks = [], dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
    for i, item in enumerate(items):
        if isinstance(item, slice):
            vectors.append((item.start or 0, item.stop or 0, item.step or 1))
            masks["begin"] |= (item.start is None) << i
            masks["end"] |= (item.stop is None) << i
        else:
            vectors.append((item, item + 1, 1) if isinstance(item, int) else (0, 0, 1))
            masks[{None: "new_axis", ...: "ellipsis"}.get(item, "shrink_axis")] |= 1 << i
    attrs = {f"{name}_mask": mask for name, mask in masks.items()}
    bounds = [b.maybe_hidden(b.const(column)) for column in zip(*vectors, strict=True)]
    shape = np.empty(x.shape, bool)[tuple(items)].shape
    need(len(shape) <= 5)
    y = b.op("StridedSlice", [x, *bounds], shape, **attrs)
    if b.chance(0.2) and not b.traced:
        return b.op("StridedSliceGrad", [b.shape_of(x), *bounds, y], x.shape, **attrs).like(x)
    if y.size == 0:
        b.fetch(y)
        return None
    return y


def pad(b: Builder, x: Value) -> Value:
    need(0 < x.rank <= 5)
    op = b.pick("Pad", "Pad", "PadV2", "MirrorPad")
    widths = [
        [b.pick(0, 0, 0, 1, 2) % (n if op == "MirrorPad" else 3) for _ in "lr"] for n in x.shape
    ]
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    inputs = [x, b.maybe_hidden(b.index(widths)), *([b.mate(x, ())] if op == "PadV2" else [])]
    attrs = {"mode": b.pick("REFLECT", "SYMMETRIC")} if op == "MirrorPad" else {}
    return b.op(op, inputs, shape, **attrs)


def tile(b: Builder, x: Value) -> Value:
    need(x.rank and x.dtype not in ("uint16", "int8"))  # The one kernel refuses these as it runs.
    need(not b.traced or x.rank <= 4)  # Its gradient has twice the rank.
    multiples = [b.pick(1, 1, 1, 2) for _ in x.shape]
    return b.op(
        "Tile", [x, b.maybe_hidden(b.index(multiples))], np.multiply(x.shape, multiples).tolist()
    )


def broadcast_to(b: Builder, x: Value) -> Value:
    need(x.rank < 5)
    shape = [2] * b.chance(0.3) + [b.pick(1, 3) if size == 1 else size for size in x.shape]
    return b.op("BroadcastTo", [x, b.const(shape)], shape)


def reverse(b: Builder, x: Value) -> Value:
    axes = b.rng.sample(range(x.rank), b.rng.randint(0, x.rank))
    return b.op("ReverseV2", [x, b.index([a - x.rank * b.chance(0.3) for a in axes])], x.shape)


def gather(b: Builder, x: Value) -> Value:
    axis, spelled = b.axis(x.rank)
    indices = b.arrays.integers(0, x.shape[axis], b.pick((), (2,), (3,), (1, 2)))
    if b.chance(0.2):
        indices = np.arange(x.shape[axis])
    need(x.rank + indices.ndim <= 6)
    shape = _with(x.shape, axis, *indices.shape)
    return b.op("GatherV2", [x, b.index(indices), b.const(spelled)], shape)


def fill(b: Builder, x: Value) -> Value:
    y = b.op("Fill", [b.shape_of(x), b.mate(x, ())], x.shape)
    return y.but(channels_first=x.channels_first)


def one_hot(b: Builder, x: Value) -> Value:
    need(x.dtype in INTEGERS and x.rank < 5)
    axis, _ = b.axis(x.rank + 1)
    inputs = [x, b.const(3), b.const(1, "float32"), b.const(0, "float32")]
    return b.op("OneHot", inputs, (*x.shape[:axis], 3, *x.shape[axis:]), axis=axis)


def read_shape(b: Builder, x: Value) -> Value:
    dtype = b.pick("int32", "int32", "int64")
    match b.pick("Shape", "Shape", "ShapeN", "Size", "Rank", "Range"):
        case "Shape" if x.rank:
            y = b.op("Shape", [x], [x.rank], out_type=dtype)
        case "ShapeN" if x.rank:
            y = b.ops("ShapeN", [[x, b.mate(x, x.shape)]], [[x.rank]] * 2, out_type=dtype)[
                b.pick(0, 1)
            ]
        case "Range" if x.rank:
            axis, _ = b.axis(x.rank)
            y = b.op("Range", [b.const(0), b.dimension(x, axis), b.const(1)], [x.shape[axis]])
        case "Rank":
            y = b.op("Rank", [x], ())
        case _:
            y = b.op("Size", [x], (), out_type=dtype)
    return y.but(exact=True, scale=WILD)


def unbroadcast(b: Builder, x: Value) -> Value:
    """How a gradient sums over the axes that an operand was broadcast along."""
    need(not b.traced)
    x = b.tame(x, 2)
    operand = b.mate(x, tuple(b.pick(n, n, 1) for n in x.shape)[b.rng.randint(0, x.rank) :])
    count = x.size // operand.size
    need(count <= 40)
    shapes = [b.shape_of(x), b.shape_of(operand)]
    _, axes = b.scope.emit("BroadcastGradientArgs", shapes)
    (total,) = b.scope.emit("Sum", [x, axes])
    return b.op("Reshape", [total, shapes[1]], operand.shape, exact=False, scale=count * x.scale)


RULES: dict[Rule, float] = {
    other_layout: 4,
    transpose: 2,
    reshape: 4,
    expand: 1.5,
    squeeze: 3,
    concat: 3,
    split: 2,
    pack: 1.5,
    unpack: 1.5,
    plain_slice: 2,
    strided_slice: 3,
    pad: 2,
    tile: 1,
    broadcast_to: 0.7,
    reverse: 1,
    gather: 1.5,
    fill: 1,
    one_hot: 0.5,
    read_shape: 1.5,
    unbroadcast: 1,
}
