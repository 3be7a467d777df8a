"""Graphs with TensorFlow 1's loops and conds. Each adds about `size` nodes."""

from collections.abc import Sequence
from typing import Any

from scalable.builder import BOOL, INT, Main, after


class Loop:
    """A loop as tf.while_loop builds it, of `trips` trips. It is open until `close`."""

    def __init__(self, g: Main, trips: str, images: Sequence[str], *controls: str):
        self.g, self.frame = g, f"loop_{len(g.nodes)}"
        self.trips = self.invariant(trips, T=INT)
        self._merges: list[int] = []
        count = self._merge(g.const(0, *controls), T=INT)
        merged = [self._merge(image) for image in images]
        go_on = g.add("LoopCond", g.add("Less", count, self.trips, T=INT))
        self._switches = [g.add("Switch", image, go_on) for image in merged]
        count = g.add("Identity", g.port(g.add("Switch", count, go_on, T=INT), 1), T=INT)
        self.pivot = after(count)
        self._next(self._merges.pop(0), g.add("AddV2", count, g.const(1, self.pivot), T=INT), T=INT)
        self.images = [g.add("Identity", g.port(switch, 1)) for switch in self._switches]

    def invariant(self, tensor: str, **attrs: Any) -> str:
        return self.g.add("Enter", tensor, frame_name=self.frame, is_constant=True, **attrs)

    def _merge(self, first: str, **attrs: Any) -> str:
        enter = self.g.add("Enter", first, frame_name=self.frame, **attrs)
        self._merges.append(len(self.g.nodes))
        return self.g.add("Merge", enter, N=2, **attrs)

    def _next(self, merge: int, tensor: str, **attrs: Any) -> None:
        self.g.nodes[merge].input.append(self.g.add("NextIteration", tensor, **attrs))

    def close(self, images: Sequence[str]) -> list[str]:
        """Takes the images for the next trip, and returns those after the last."""
        for merge, image in zip(self._merges, images, strict=True):
            self._next(merge, image)
        return [self.g.add("Exit", switch) for switch in self._switches]


def loops(g: Main, size: int) -> str:
    """One after another, each with a convolution and a constant to fold."""
    y = g.x
    while len(g.nodes) < size:
        loop = Loop(g, g.n, [y])
        scale = g.add("Sqrt", g.unique(loop.pivot))
        (y,) = loop.close([g.add("Mul", g.conv(loop.images[0], loop.pivot), scale)])
    return y


def loop_variables(g: Main, size: int) -> str:
    """One loop. Each variable reads the one before and an invariant of its own."""
    count = size // 12
    loop = Loop(g, g.n, [g.conv(g.x)] * count)
    previous, updated = g.conv(loop.images[-1], loop.pivot), []
    for image in loop.images:
        invariant = loop.invariant(g.add("Mul", g.x, g.unique()))
        updated.append(g.add("Maximum", g.add("Mul", image, invariant), previous))
        previous = image
    return g.conv(g.add("AddN", *loop.close(updated), N=count))


def nested_conds(g: Main, size: int) -> str:
    """Each cond is in the true branch of the one before, and has a predicate of its own."""
    y, others = g.conv(g.x), []
    pivot: list[str] = []
    for _ in range(size // 10):
        test = g.add("Less", g.add("Max", y, g.const([0, 1, 2, 3], *pivot)), g.unique(*pivot))
        switch = g.add("Switch", y, test)
        others.append(g.add("Neg", switch))
        pivot = [after(g.add("Identity", g.port(g.add("Switch", test, test, T=BOOL), 1), T=BOOL))]
        y = g.add("Tanh", g.port(switch, 1))
    y = g.conv(y, *pivot)
    for other in reversed(others):
        y = g.add("Merge", other, y, N=2)
    return g.conv(y)
