"""Ops that name axes, or take a value for each."""

import numpy as np

from harness import tf
from layout_cases.layout import SIZES, case

raw = tf.raw_ops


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
