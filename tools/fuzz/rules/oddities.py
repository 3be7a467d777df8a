"""What TensorFlow runs but its builders seldom make, and what must never run at all."""

import numpy as np

from fuzz import control_flow
from fuzz.builder import RUNS, Builder, Rule
from fuzz.rules.flow import predicate
from fuzz.value import WIDE_FLOATS, Value, need


def _fed(b: Builder, dtype: str, value: int) -> Value:
    """A value that is the same in each run, which the graph may or may not reveal."""
    if b.chance(0.3):
        return b.const(value, dtype)
    result = b.placeholder(dtype, ())
    b.interface.feeds[result] = [np.array(value, dtype)] * RUNS
    return result


def _failure(b: Builder, x: Value) -> Value:
    """x, after an op that fails if it runs."""
    match kind := b.pick("divide", "gather", "assert", "reshape"):
        case "divide":
            failing = b.scope.emit("FloorDiv", [b.const(1), _fed(b, "int32", 0)])
        case "gather":
            failing = b.scope.emit("GatherV2", [b.const([1, 2]), _fed(b, "int32", 2), b.const(0)])
        case "assert":
            failing = b.scope.emit("Assert", [_fed(b, "bool", 0), [b.const(1)]])
        case _:
            hidden = b.scope.emit("PlaceholderWithDefault", [b.const([1, 2])], {"shape": None})
            failing = b.scope.emit("Reshape", [hidden[0], b.const([3])])
    if failing[0].dtype == "none":
        return b.scope.forward("Identity", x, failing[0].node)
    total = b.scope.emit("Sum", [failing[0], b.const([0] * (kind == "reshape"))])[0]
    condition = b.scope.emit("Less", [total, b.const(0)])[0]
    (chosen,) = b.scope.emit("SelectV2", [condition, x, b.weights((), dtype=x.dtype)])
    return chosen.like(x)


def never_taken(b: Builder, x: Value) -> Value:
    """A failing op in a branch that is not taken, or in a loop of no trips."""
    need(not b.traced and b.depth < 2 and x.dtype in ("float32", "int32") and x.rank)
    if b.chance(0.5):
        blocks = [lambda _: [x], lambda inner: [_failure(inner, x)]]
        return control_flow.cond(b, _fed(b, "bool", 0), blocks, [x])[0]

    def body(inner: Builder, _: Value, state: list[Value]) -> list[Value]:
        return [_failure(inner, inner.pick(x, state[0]))]

    return control_flow.loop(b, _fed(b, "int32", 0), [x], body, control_flow.choose_v1_loop(b))[1]


def bare_switches(b: Builder, x: Value) -> Value:
    """Switches and Merges without the pivots and the nesting of a cond."""
    need(not b.traced and not b.scope.in_function and x.dtype in WIDE_FLOATS)
    emit, forward = b.scope.emit, b.scope.forward
    first, second = predicate(b), predicate(b)
    y = b.mate(x, x.shape, exact=True)
    need(y.scale <= max(x.scale, 1))
    false, true = emit("Switch", [x, first])
    match b.pick("three ways", "by control", "after switch", "trigger", "one way"):
        case "three ways":
            inner = emit("Switch", [true, second])
            sides = [
                false,
                emit("Neg", [inner[0]])[0],
                forward("Identity", y, forward("Identity", inner[1]).node),
            ]
        case "by control":
            gates = [forward("Identity", side).node for side in (false, true)]
            group = emit("NoOp", after=[gates[1]])[0]
            sides = [forward("Identity", x, gates[0]), forward("Identity", y, group.node)]
        case "after switch":
            return forward("Identity", y, false.node)
        case "trigger" if b.scope is b.root:
            (trigger,) = emit("ControlTrigger", after=[forward("Identity", true).node])
            return forward("Identity", y, trigger.node)
        case _:
            sides = [emit("Merge", [[false, true]])[0]]
    b.rng.shuffle(sides)
    value, index = emit("Merge", [sides])
    if b.chance(0.3):
        b.pool.append(index.but(scale=2))
    return value.like(x).but(scale=max(x.scale, 1))


def control_group(b: Builder, x: Value) -> Value:
    """A NoOp or an Assert that holds, between some nodes and x."""
    need(not b.traced)
    earlier = b.earlier_nodes()
    if b.chance(0.6):
        (group,) = b.scope.emit("NoOp", after=earlier)
    else:
        (group,) = b.scope.emit("Assert", [_fed(b, "bool", 1), [b.const(1)]], after=earlier)
    return b.scope.forward("Identity", x, group.node)


def with_default(b: Builder, x: Value) -> Value:
    """An input with a default, or a promise about a shape."""
    need(not b.traced)
    shape = b.pick(None, [b.pick(size, -1) for size in x.shape])
    op = "EnsureShape" if shape is not None and b.chance(0.6) else "PlaceholderWithDefault"
    return b.scope.forward(op, x, shape=shape)


def twin(b: Builder, x: Value) -> Value:
    """The same op twice, or nearly the same, for the merging of common subexpressions."""
    need(x.dtype in ("float32", "int32"))
    y = b.mate(x)
    op = b.pick("AddV2", "Sub", "Mul")
    scale = x.scale * y.scale if op == "Mul" else x.scale + y.scale
    need(scale < 100)
    b.pool.append(b.op(op, [x, y], scale=scale))
    return b.op(op, b.pick([x, y], [y, x]), scale=scale)


RULES: dict[Rule, float] = {
    never_taken: 1.5,
    bare_switches: 2,
    control_group: 1.5,
    with_default: 0.7,
    twin: 1,
}
