"""Conds, loops and calls in each of their spellings: v1, functional, and traced by TensorFlow."""

from collections.abc import Callable, Sequence
from typing import Any

from fuzz.builder import Builder
from fuzz.scopes import Branch, Frame, Function, Traced
from fuzz.value import Value
from harness import tf

Block = Callable[[Builder], list[Value]]
LoopBody = Callable[[Builder, Value, list[Value]], list[Value]]


def _like(values: Sequence[Value], models: Sequence[Value]) -> list[Value]:
    return [value.like(model) for value, model in zip(values, models, strict=False)]


def _traced_like(tensors: Sequence[Any], models: Sequence[Value]) -> list[Value]:
    return [model.but(ref=tensor) for tensor, model in zip(tensors, models, strict=True)]


def _use_v1(b: Builder) -> bool:
    return b.chance(0.1 if b.scope.in_function else 0.6)


def _v1_cond(b: Builder, predicate: Value, blocks: Sequence[Block]) -> list[Value]:
    ordered = b.interface.variable is not None
    if ordered or b.chance(0.5):
        predicate = b.scope.forward("Identity", predicate, b.scope.order)
    sides = []
    for port, block in enumerate(blocks):
        branch = Branch(b.scope, predicate, port)
        results = [branch.capture(value) for value in block(b.inside(branch))]
        if branch.order != branch.pivot:
            results[0] = branch.forward("Identity", results[0], branch.order)
        sides.append(results)
    step = b.pick(1, -1)
    merges = [b.scope.emit("Merge", [pair[::step]], raw=True) for pair in zip(*sides, strict=True)]
    if ordered:
        b.scope.order = merges[0][0].node
    if b.chance(0.15):
        b.pool.append(merges[0][1])
    return _like([value for value, _ in merges], sides[0])


def _results(b: Builder, function: Function, values: Sequence[Value]) -> list[Value]:
    """TensorFlow 2 returns each value through an Identity, and older versions do not."""
    if b.chance(0.5):
        return [function.capture(value) for value in values]
    return [function.forward("Identity", value, function.order) for value in values]


def _functional(
    b: Builder, op: str, functions: Sequence[Function], inputs: Sequence[Any], **attrs: Any
) -> list[Value]:
    """A node that calls functions, in its place among the side effects if they have any."""
    if not any(function.stateful for function in functions) and b.chance(0.7):
        op = "PartitionedCall" if op == "StatefulPartitionedCall" else f"Stateless{op}"
    effects = any(function.order for function in functions)
    after = [b.scope.order] * effects
    # TensorFlow can mix up the frames when it lowers a function that has a v1 loop.
    has_frame = any(node.op == "Enter" for function in functions for node in function.nodes)
    if "Call" not in op and not effects and b.chance(0.3) and not has_frame:
        attrs["_lower_using_switch_merge"] = True
        # TensorFlow's lowering lets a result live though an input that it does not use is dead.
        after.append(b.scope.pivot)
    outputs = b.scope.emit(op, inputs, attrs, after)
    if effects:
        b.scope.order = outputs[0].node
    return outputs


def _functional_cond(b: Builder, selector: Value, blocks: Sequence[Block]) -> list[Value]:
    arguments: list[Value] = []
    functions = [Function(b.scope, arguments) for _ in blocks]
    sides = [_results(b, f, block(b.inside(f))) for f, block in zip(functions, blocks, strict=True)]
    for function, results in zip(functions, sides, strict=True):
        function.finish(results)
    attrs: dict[str, Any] = {"Tout": [value.dtype for value in sides[0]]}
    if b.chance(0.5):
        attrs["output_shapes"] = [value.shape for value in sides[0]]
    if selector.dtype == "bool":
        op = "If"
        attrs |= {"else_branch": functions[0].name, "then_branch": functions[1].name}
    else:
        op = "Case"
        attrs |= {"branches": [function.name for function in functions]}
    return _like(_functional(b, op, functions, [selector, arguments], **attrs), sides[0])


def cond(b: Builder, selector: Value, blocks: Sequence[Block], models: list[Value]) -> list[Value]:
    """Runs the block that a boolean or an index selects. Each gives values like the models."""
    if b.traced:
        otherwise, then = (
            lambda block=block: [value.ref for value in block(b.inside(b.scope))]
            for block in blocks
        )
        return _traced_like(tf.cond(selector.ref, then, otherwise, strict=True), models)
    if selector.dtype == "bool" and _use_v1(b):
        return _v1_cond(b, selector, blocks)
    return _functional_cond(b, selector, blocks)


def _v1_loop(b: Builder, trips: Value, start: list[Value], body: LoopBody) -> list[Value]:
    frame = Frame(b.scope, b.pick(1, 10))
    inner = b.inside(frame)
    inner.pool = []  # A control edge into the loop's condition would be dead after the last trip.
    merges, nodes = [], []
    for index, value in enumerate(start):
        entered = frame.enter(value, *[b.scope.order] * (index == 0))
        merges.append(frame.emit("Merge", [[entered, entered]])[0].like(value))
        nodes.append(frame.nodes[-1])
    frame.pivot = merges[0].node
    go_on = frame.forward("LoopCond", inner.op("Less", [merges[0], trips]))
    switches = [frame.emit("Switch", [merge, go_on]) for merge in merges]
    counter, *state = _like([frame.forward("Identity", taken) for _, taken in switches], start)
    frame.pivot = frame.order = counter.node
    inner.pool = list(b.pool)
    state = body(inner, counter, state)
    (counter,) = frame.emit(
        "AddV2", [counter, inner.const(1)], after=[frame.order] * (frame.order != frame.pivot)
    )
    for node, value in zip(nodes, [counter, *state], strict=True):
        node.input[1] = frame.forward("NextIteration", value).ref
    exits = _like([b.scope.emit("Exit", [done], raw=True)[0] for done, _ in switches], start)
    if b.interface.variable:
        b.scope.order = exits[0].node
    return exits


def _functional_loop(b: Builder, trips: Value, start: list[Value], body: LoopBody) -> list[Value]:
    arguments = list(start)
    test, step = Function(b.scope, arguments), Function(b.scope, arguments)
    go_on = test.emit("Less", [test.argument(0), trips])
    inner = b.inside(step)
    counter, *state = map(step.argument, range(len(start)))
    state = body(inner, counter, state)
    results = _results(b, step, [inner.op("AddV2", [counter, inner.const(1)]), *state])
    test.finish(go_on)
    step.finish(results + [step.argument(i) for i in range(len(start), len(arguments))])
    attrs: dict[str, Any] = {"cond": test.name, "body": step.name}
    if b.chance(0.5) and all(-1 not in value.shape for value in arguments):
        opaque = ("resource", "variant")
        attrs["output_shapes"] = [None if v.dtype in opaque else v.shape for v in arguments]
    else:  # Without this, TensorFlow takes each shape to stay as it starts.
        attrs["output_shapes"] = [None] * len(arguments)
    return _like(_functional(b, "While", [test, step], [arguments], **attrs), start)


def _traced_loop(b: Builder, trips: Value, start: list[Value], body: LoopBody) -> list[Value]:
    def step(*tensors: Any) -> list[Any]:
        counter, *state = _traced_like(tensors, start)
        results = [counter.ref + 1, *(v.ref for v in body(b.inside(b.scope), counter, state))]
        for result, before in zip(results, tensors, strict=True):
            result.set_shape(before.shape)
        return results

    tensors = tf.while_loop(lambda i, *_: i < trips.ref, step, [value.ref for value in start])
    return _traced_like(tensors, start)


def loop(b: Builder, trips: Value, state: list[Value], body: LoopBody, v1: bool) -> list[Value]:
    """The counter and the state after `trips` runs of the body."""
    spelling = _traced_loop if b.traced else _v1_loop if v1 else _functional_loop
    return spelling(b, trips, [b.const(0, scale=4), *state], body)


def choose_v1_loop(b: Builder) -> bool:
    return not b.scope.functional if isinstance(b.scope, Traced) else _use_v1(b)


def define(
    b: Builder, x: Value, body: Callable[[Builder, Value], list[Value]]
) -> Callable[[Value], list[Value]]:
    """Makes a function of a value like x, and returns what calls it."""
    arguments = [x]
    function = Function(b.scope, arguments)
    results = _results(b, function, body(b.inside(function), function.argument(0)))
    own_signature = function.finish(results)
    if b.chance(0.25):
        function.forbid_inlining()

    def call(value: Value) -> list[Value]:
        inputs = [value, *arguments[1:]]
        if function.order is None and b.chance(0.25):
            return _like(b.scope.emit(own_signature, inputs), results)
        attrs = {"f": function.name, "Tout": [result.dtype for result in results]}
        return _like(
            _functional(b, "StatefulPartitionedCall", [function], [inputs], **attrs), results
        )

    return call
