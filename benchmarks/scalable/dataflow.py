"""Graphs without control flow. Each adds about `size` nodes, and returns its result."""

import random

from scalable.builder import Main, after


def readers(g: Main, size: int) -> str:
    """One node that all others read. It is an Identity, so all of its readers move."""
    y = hub = g.add("Identity", g.conv(g.x))
    for i in range(size):
        y = g.add(("AddV2", "Minimum")[i % 2], y, hub)
    return g.conv(y)


def _assorted(g: Main, size: int) -> list[str]:
    """Images of which some are needless, some are twins and some are constant."""
    y, images = g.conv(g.x), []
    for _ in range(size // 4):
        twin, y = g.add("Tanh", y), g.add("Tanh", y)
        images += [y, g.add("Identity", y), twin, g.add("ZerosLike", y)]
    return images


def add_n_inputs(g: Main, size: int) -> str:
    """One AddN that reads all other nodes."""
    images = _assorted(g, size)
    return g.conv(g.add("AddN", *images, N=len(images)))


def concat_inputs(g: Main, size: int) -> str:
    """One ConcatV2 that reads all other nodes."""
    images = _assorted(g, size)
    return g.conv(g.add("ConcatV2", *images, g.const(1), N=len(images)))


def control_edges(g: Main, size: int) -> str:
    """Each node waits for eight earlier ones, near and far. Half of the nodes do nothing."""
    rng = random.Random(0)
    y = g.conv(g.x)
    earlier = [after(y)]
    for i in range(size):
        waits = sorted({*rng.choices(earlier[-32:], k=6), *rng.choices(earlier, k=2)})
        if i % 4 == 3:
            earlier.append(after(g.add("NoOp", *waits)))
        else:
            y = g.add("Identity" if i % 4 == 1 else "Tanh", y, *waits)
            earlier.append(after(y))
    return g.conv(y)


def control_barrier(g: Main, size: int) -> str:
    """One half of the nodes waits for the other, through a single NoOp."""
    y, first = g.conv(g.x), []
    for _ in range(size // 2):
        y = g.add("Tanh", y)
        first.append(after(y))
    barrier = after(g.add("NoOp", *first))
    y = g.x
    for i in range(size // 2):
        y = g.add(("Tanh", "Identity")[i % 2], y, barrier)
    return g.conv(y)


def constant_chain(g: Main, size: int) -> str:
    """A bias that folds, one step after another, to a single constant."""
    bias = g.const([0.1, 0.2, 0.3, 0.4])
    for _ in range(size // 5):
        bias = g.add("Sub", g.add("Mul", g.add("Neg", bias), g.unique()), g.unique())
    return g.add("BiasAdd", g.conv(g.x), bias)


def elementwise_chain(g: Main, size: int) -> str:
    """A layout has to travel from one convolution to the other, through all of it."""
    y, scale = g.conv(g.x), g.const([1.0, 1.1, 1.2, 1.3])
    for _ in range(size // 4):
        y = g.add("Identity", g.add("Mul", g.add("Tanh", g.add("Relu", y)), scale))
    return g.conv(y)
