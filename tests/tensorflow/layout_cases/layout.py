"""The table of cases, and what a case builds its tensors with."""

import numpy as np

from harness import tf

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
