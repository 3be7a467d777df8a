"""Ops that treat all axes alike, control flow among them."""

import numpy as np

from harness import tf
from layout_cases.layout import case

raw = tf.raw_ops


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


@case("_SwitchN")
def lowered_case(_, at):
    def choose(index):
        inputs = [at.image(), at.feed(np.int32(index))]
        attrs = {"num_outs": tf.AttrValue(i=3), "T": tf.AttrValue(type=1)}
        switch = tf.get_default_graph().create_op("_SwitchN", inputs, attrs=attrs)
        ends = [f(x) for f, x in zip((tf.tanh, tf.negative, tf.exp), switch.outputs, strict=True)]
        return tf.raw_ops.Merge(inputs=ends)[0]

    return [at.out(choose(index)) for index in range(3)]


@case("Exit")
def loop_gradient(_, at):
    x, factor = at.image(), at.image()
    _, y = tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, tf.tanh(h * factor)), (0, x))
    return [at.out(g) for g in tf.gradients(y, [x, factor], at.image())]


@case("Size", "Rank", "L2Loss")
def any_order(op, at):
    return [getattr(raw, op)(**{"t" if op == "L2Loss" else "input": at.image()})]
