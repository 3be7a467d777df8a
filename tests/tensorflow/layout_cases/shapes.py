"""Ops that make or take shape vectors."""

import numpy as np

from harness import tf
from layout_cases.layout import case

raw = tf.raw_ops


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
