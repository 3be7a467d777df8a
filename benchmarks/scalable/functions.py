"""Graphs with functions, While and If. Each adds about `size` nodes, in bodies or outside."""

from collections.abc import Sequence

from scalable.builder import BOOL, FLOAT, IMAGE, INT, SCALAR, Body, Function, Main


def _call(caller: Body, function: str, image: str) -> str:
    return caller.add("PartitionedCall", image, f=function, Tin=[FLOAT], Tout=[FLOAT])


def _layer(f: Function, image: str, number: int) -> str:
    """Four nodes. The number keeps two functions from being twins."""
    return f.add("Mul", f.conv(image), f.const(1 + number * 2.0**-23))


def functions(g: Main, size: int) -> str:
    """Calls, one after another, each of another function."""
    y = g.x
    for i in range(size // 7):
        f = g.function(FLOAT)
        y = _call(g, f.finish([f.add("Identity", f.add("Tanh", _layer(f, f.arguments[0], i)))]), y)
    return y


class _While:
    """A While as tf.while_loop builds it: a count, a limit, and then the images."""

    def __init__(self, g: Main, images: int):
        self.types, self.shapes = [INT, INT] + [FLOAT] * images, [SCALAR] * 2 + [IMAGE] * images
        test, self.body = g.function(*self.types), g.function(*self.types)
        self.test = test.finish([test.add("Less", *test.arguments[:2], T=INT)], [BOOL])
        test.annotate(self.shapes)
        self.body.annotate(self.shapes)
        self.images = self.body.arguments[2:]

    def close(
        self, caller: Body, trips: str, first: Sequence[str], new: Sequence[str]
    ) -> list[str]:
        """Takes the images for the first trip and for the next, and returns the last."""
        count, limit = self.body.arguments[:2]
        count = self.body.add("AddV2", count, self.body.const(1), T=INT)
        self.body.finish([count, limit, *new], self.types)
        return self.call(caller, trips, first)

    def call(self, caller: Body, trips: str, first: Sequence[str]) -> list[str]:
        loop = caller.add(
            "StatelessWhile",
            *(caller.const(0), trips, *first),
            T=self.types,
            cond=self.test,
            body=self.body.name,
            output_shapes=self.shapes,
        )
        return [caller.port(loop, 2 + i) for i in range(len(first))]


def while_loops(g: Main, size: int) -> str:
    """One after another, each with a body and a condition of its own."""
    y = g.x
    for i in range(size // 10):
        loop = _While(g, 1)
        image = loop.body.add("Identity", _layer(loop.body, loop.images[0], i))
        (y,) = loop.close(g, g.n, [y], [image])
    return y


def while_variables(g: Main, size: int) -> str:
    """One While. Each variable reads the one before and an invariant of its own."""
    count = size // 6
    loop = _While(g, 2 * count)
    f, variables, invariants = loop.body, loop.images[:count], loop.images[count:]
    previous, updated = f.conv(variables[-1]), []
    for image, invariant in zip(variables, invariants, strict=True):
        updated.append(f.add("Maximum", f.add("Mul", image, invariant), previous))
        previous = image
    first = [g.conv(g.x)] * count + [g.add("Mul", g.x, g.unique()) for _ in invariants]
    results = loop.close(g, g.n, first, [f.add("Identity", each) for each in updated + invariants])
    return g.conv(g.add("AddN", *results[:count], N=count))


def nested_ifs(g: Main, size: int) -> str:
    """Each If is in the `then` branch of the one before."""

    def branch(caller: Body, image: str, inner: str, number: int) -> str:
        other = g.function(FLOAT)
        test = caller.add(
            "Less", caller.add("Max", image, caller.const([0, 1, 2, 3])), caller.unique()
        )
        return caller.add(
            "StatelessIf",
            *(test, image),
            Tcond=BOOL,
            Tin=[FLOAT],
            Tout=[FLOAT],
            then_branch=inner,
            else_branch=other.finish([_layer(other, other.arguments[0], number)]),
        )

    f = g.function(FLOAT)
    inner = f.finish([f.conv(f.arguments[0])])
    for i in range(size // 11):
        f = g.function(FLOAT)
        inner = f.finish([f.add("Identity", branch(f, f.add("Tanh", f.arguments[0]), inner, i))])
    return g.conv(branch(g, g.conv(g.x), inner, -1))


def while_invariants(g: Main, size: int) -> str:
    """One While, of which half can be hoisted. Each hoisted tensor becomes an argument."""
    loop = _While(g, 2)
    y, invariant = loop.body.conv(loop.images[0]), loop.images[1]
    for _ in range(size // 2):
        invariant = loop.body.add("Tanh", invariant)
        y = loop.body.add("Maximum", y, invariant)
    return loop.close(g, g.const(3), [g.x, g.x], [y, loop.images[1]])[0]


def shared_body(g: Main, size: int) -> str:
    """Many While nodes, all with the same two functions."""
    loop = _While(g, 1)
    (y,) = loop.close(g, g.n, [g.x], [loop.body.add("Tanh", _layer(loop.body, loop.images[0], 1))])
    while len(g.nodes) < size:
        (y,) = loop.call(g, g.n, [g.add("Neg", y)])
    return y


def case_branches(g: Main, size: int) -> str:
    """One Case with a function for each branch."""
    branches = []
    for i in range(size // 5):
        f = g.function(FLOAT)
        branches.append(f.finish([f.add("Identity", _layer(f, f.arguments[0], i))]))
    types = [FLOAT]
    return g.conv(g.add("Case", g.n, g.conv(g.x), Tin=types, Tout=types, branches=branches))


def call_arguments(g: Main, size: int) -> str:
    """One call. Half of its arguments are constant, and two in three results are not read."""
    image, arguments = g.conv(g.x), []
    for _ in range(size // 7):
        image = g.add("Tanh", image)
        arguments += [g.unique(), image]
    types = [FLOAT] * len(arguments)
    f = g.function(*types)
    f.finish([f.add("Identity", f.add("Neg", argument)) for argument in f.arguments], types)
    call, y = g.add("StatefulPartitionedCall", *arguments, f=f.name, Tin=types, Tout=types), g.x
    for i in range(0, len(types), 3):
        y = g.add("Maximum", y, g.port(call, i))
    return g.conv(y)
