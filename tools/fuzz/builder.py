"""What a rule builds with: ops, constants, placeholders, and the tensors made so far."""

import copy
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fuzz.nodes import Input, flatten
from fuzz.scopes import Scope, Traced
from fuzz.value import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    NUMPY_TYPE,
    WIDE_FLOATS,
    WILD,
    Inapplicable,
    Shape,
    Value,
    draw,
    need,
)

RUNS = 2
MAX_ELEMENTS = 3000
MAX_SCALE = 6.0

# The ops on floats that are exact by default, and not with --fast-math.
_ROUNDED_BY_FAST_MATH = {"Add", "AddV2", "BiasAdd", "Sub", "Mul", "Div", "RealDiv"}

Rule = Callable[["Builder", Value], Value | None]


@dataclass
class Interface:
    """What one graph's builders collect."""

    feeds: dict[Value, list[Any]] = field(default_factory=dict)
    fetch: list[Value] = field(default_factory=list)
    init: list[Value] = field(default_factory=list)
    feedable: list[Value] = field(default_factory=list)
    read: set[Any] = field(default_factory=set)
    shapes: dict[str, Shape] = field(default_factory=dict)
    variable: Value | None = None


class Builder:
    def __init__(
        self, seed: int, scope: Scope, rules: dict[Rule, float], edge_values: bool, fast_math: bool
    ):
        self.rng = random.Random(seed)
        self.arrays = np.random.default_rng(seed)
        self.scope = self.root = scope
        self.interface = Interface()
        self.pool: list[Value] = []
        self.depth = 0
        self.edge_values = edge_values
        self._fast_math = fast_math
        self.traced = isinstance(scope, Traced)
        self._rules, self._weights = list(rules), np.cumsum(list(rules.values())).tolist()
        self._annotate = not self.traced and self.chance(0.15)
        self._placed = 0 if self.traced else self.pick(0, 0, 0, 0.15)
        self._control_edges = 0 if self.traced else self.pick(0, 0, 0.03, 0.2)

    def inside(self, scope: Scope) -> "Builder":
        inner = copy.copy(self)
        inner.scope, inner.pool, inner.depth = scope, list(self.pool), self.depth + 1
        return inner

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *choices: Any) -> Any:
        return self.rng.choice(choices)

    def axis(self, rank: int) -> tuple[int, int]:
        """An axis, and its spelling, which may be negative."""
        need(rank > 0)
        axis = self.rng.randrange(rank)
        return axis, axis - rank * self.chance(0.3)

    def ops(
        self,
        op: str,
        inputs: Sequence[Input],
        shapes: Sequence[Sequence[int]],
        *,
        exact: bool = True,
        scale: float | None = None,
        **attrs: Any,
    ) -> list[Value]:
        """The first outputs of a new node. They are no more exact than its inputs are."""
        need(all(len(shape) <= 6 and math.prod(shape) <= MAX_ELEMENTS for shape in shapes))
        values = flatten(inputs)
        if self._fast_math and op in _ROUNDED_BY_FAST_MATH and values[0].dtype in FLOATS:
            need(all(value.dtype in WIDE_FLOATS and value.scale < 100 for value in values))
            exact = False
        self.interface.read.update(id(value.ref) for value in values)
        exact = exact and all(value.exact for value in values)
        after = self.earlier_nodes() if self.chance(self._control_edges) else []
        outputs = self.scope.emit(op, inputs, attrs, after)
        if self.chance(self._placed):
            self._place(self.scope.nodes[-1])
        if self._annotate and len(outputs) == len(shapes):
            annotation = self.scope.nodes[-1].attr["_output_shapes"].list.shape
            for shape in shapes:
                annotation.add(dim=[{"size": size} for size in shape])
        results = []
        for output, shape in zip(outputs, shapes, strict=False):
            known = max((v.scale for v in values if v.dtype == output.dtype), default=1)
            known = known if scale is None else WILD if math.isnan(scale) else scale
            if not (self.traced or self.scope.in_function):
                self.interface.shapes[output.ref] = tuple(shape)
            first = any(v.channels_first for v in values if v.rank == len(shape))
            results.append(
                Value(output.ref, output.dtype, self.scope, tuple(shape), exact, known, first)
            )
        return results

    def op(self, op: str, inputs: Sequence[Input], shape: Any = None, **options: Any) -> Value:
        """The first output of a new node. Its shape defaults to that of the broadcast inputs."""
        if shape is None:
            shapes = {value.shape for value in flatten(inputs)}
            shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        return self.ops(op, inputs, [shape], **options)[0]

    def _place(self, node: Any) -> None:
        if self.chance(0.5):
            node.device = self.pick("/device:CPU:0", "/gpu:0")
        elif not self.scope.in_function:
            node.attr["_class"].list.s.extend(
                f"loc:@{n}".encode() for n in self.earlier_nodes()[:1]
            )

    def earlier_nodes(self) -> list[str]:
        nodes = [v.node for v in self.pool if v.scope is self.scope and ":" in v.ref]
        return self.rng.sample(nodes, min(len(nodes), self.pick(1, 1, 2, 3)))

    def const(self, value: Any, dtype: str = "int32", scale: float = 1) -> Value:
        array = np.asarray(value).astype(NUMPY_TYPE[dtype])
        return self.op("Const", [], array.shape, scale=scale, dtype=dtype, value=array)

    def index(self, value: Any) -> Value:
        """A constant for an input that may be int32 or int64."""
        return self.const(value, "int64" if self.chance(0.15) and not self.traced else "int32")

    def maybe_hidden(self, constant: Value) -> Value:
        """The constant, or now and then a tensor of its value that no optimizer can know."""
        if self.traced or self.chance(0.8):
            return constant
        return self.scope.forward("PlaceholderWithDefault", constant, shape=constant.shape)

    def weights(self, shape: Sequence[int], scale: float = 1, dtype: str = "float32") -> Value:
        value = self.const(draw(self.arrays, dtype, tuple(shape), scale), dtype, scale)
        if self.scope is self.root:
            self.interface.feedable.append(value)
        return value

    def positive(self, shape: Sequence[int], dtype: str = "float32") -> Value:
        return self.const(self.arrays.uniform(0.5, 1.5, shape), dtype, 1.5)

    def placeholder(self, dtype: str, shape: Sequence[int], scale: float = 1) -> Value:
        """A new input, whose shape the graph may state in part or not at all."""
        hidden = self.pick(0, 0, 0, 0, 0.2, 0.6)
        stated: list[int] | None = [-1 if self.chance(hidden) else size for size in shape]
        if not self.traced and self.chance(0.04):
            stated = None
        (value,) = self.root.emit("Placeholder", attrs={"dtype": dtype, "shape": stated})
        value = value.but(shape=tuple(shape), scale=scale)
        self.feed(value)
        return value

    def feed(self, value: Value) -> None:
        scale = value.scale if value.scale == WILD else min(value.scale, MAX_SCALE)
        arrays = [draw(self.arrays, value.dtype, value.shape, scale) for _ in range(RUNS)]
        self.interface.feeds[value] = arrays

    def fetch(self, value: Value) -> None:
        """Checks a value that is not fit for further use."""
        if self.scope is self.root and not self.traced:
            self.interface.fetch.append(value)

    def source(self, dtype: str, shape: Sequence[int], wild: bool = False) -> Value:
        """A new constant or placeholder."""
        scale = WILD if wild and self.chance(0.6) else 5 if dtype in INTEGERS else 1
        if self.chance(0.25):
            return self.placeholder(dtype, shape, scale)
        if dtype in NUMBERS and self.chance(0.35):
            signed = () if dtype.startswith("u") else (-1,)
            fill = self.pick(0, 0, 1, 1, 1, 2, *signed, *((0.5, -0.0) if dtype in FLOATS else ()))
            return self.const(np.full(shape, fill), dtype, max(1, fill))
        return self.weights(shape, scale, dtype)

    def mate(self, x: Value, shape: Sequence[int] | None = None, exact: bool = False) -> Value:
        """A tensor of x's type that is fit to meet x. Without a shape, it broadcasts with x."""
        wild = self.edge_values and x.exact
        if self.chance(0.5):
            fitting = [
                v
                for v in self.pool[-12:]
                if v.dtype == x.dtype
                and (_broadcasts(v.shape, x.shape) if shape is None else v.shape == tuple(shape))
                and (v.exact or not (exact or x.scale > MAX_SCALE))
                and (v.scale <= MAX_SCALE or (wild and v.exact))
            ]
            if fitting:
                return self.rng.choice(fitting)
        return self.source(x.dtype, self.operand_shape(x) if shape is None else shape, wild)

    def operand_shape(self, x: Value) -> Shape:
        channels = (x.shape[1], *[1] * (x.rank - 2)) if x.channels_first else x.shape[-1:]
        some = tuple(self.pick(size, 1) for size in x.shape)
        lower = some[self.rng.randint(0, x.rank) :]
        wider = tuple(3 if size == 1 else size for size in ((1,) * (x.rank < 4) + x.shape))
        return self.pick((), (), channels, channels, x.shape, x.shape, some, lower, wider)

    def tame(self, x: Value, limit: float = MAX_SCALE) -> Value:
        """x, squashed if need be, as the input of an op whose rounding may change."""
        need(x.dtype in WIDE_FLOATS and x.scale != WILD)
        return x if x.scale <= limit else self.op("Tanh", [x], exact=False, scale=1)

    def grow(self, x: Value, steps: int) -> Value:
        """Applies random rules, mostly each to the result of the one before."""
        if x not in self.pool:
            self.pool.append(x)
        for _ in range(steps):
            if self.chance(0.2) or (x.rank < 4 and not self.edge_values and self.chance(0.6)):
                x = self.rng.choice(self.pool)
            for rule in self.rng.choices(self._rules, cum_weights=self._weights, k=20):
                try:
                    result = rule(self, x)
                    if result is not None:
                        x = result if result.exact else self.tame(result)
                        self.pool.append(x)
                    break
                except Inapplicable:
                    continue
        return x

    def conform(self, x: Value, model: Value) -> Value:
        """A tensor that is all that `model` is known to be, made from x if it can be."""
        for value in (x, *reversed(self.pool[-8:])):
            try:
                return self._conform(value, model).like(model)
            except Inapplicable:
                continue
        return self.weights(model.shape, model.scale, model.dtype).like(model)

    def _conform(self, x: Value, model: Value) -> Value:
        need(x.dtype == model.dtype and (x.exact or not model.exact))
        if x.scale > model.scale:
            need(not model.exact and model.scale >= 1)
            x = self.tame(x, model.scale)
        if x.rank != model.rank:
            need(x.size == model.size)
            return self.op("Reshape", [x, self.const(model.shape)], model.shape)
        common = tuple(map(min, x.shape, model.shape))
        if common != x.shape:
            x = self.op("Slice", [x, self.const([0] * x.rank), self.const(common)], common)
        if common != model.shape:
            paddings = [(0, full - part) for full, part in zip(model.shape, common, strict=True)]
            x = self.op("Pad", [x, self.const(paddings)], model.shape)
        return x

    def shape_of(self, x: Value) -> Value:
        """x's shape as a constant, from a Shape, or put together from both."""
        if self.chance(0.4) or x.rank == 0:
            return self.const(x.shape)
        whole = self.op("Shape", [x], [x.rank], out_type="int32").but(exact=True)
        if self.chance(0.6):
            return whole
        sizes = [self.dimension(x, axis, whole) for axis in range(x.rank)]
        return self.op("Pack", [sizes], [x.rank])

    def dimension(self, x: Value, axis: int, whole: Value | None = None) -> Value:
        """The size of one axis, as a constant or read from a Shape."""
        if self.chance(0.5):
            return self.const(x.shape[axis])
        whole = whole or self.op("Shape", [x], [x.rank], out_type="int32").but(exact=True)
        if self.chance(0.2):
            return self.op("GatherV2", [whole, self.const(axis), self.const(0)], ())
        bounds = [self.const([i]) for i in (axis, axis + 1, 1)]
        return self.op("StridedSlice", [whole, *bounds], (), shrink_axis_mask=1)


def _broadcasts(a: Shape, b: Shape) -> bool:
    return all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))
