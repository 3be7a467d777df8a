"""Conds, loops, sequences, calls and variables."""

from fuzz import control_flow
from fuzz.builder import Builder, Rule
from fuzz.value import WIDE_FLOATS, WILD, Value, need

MAX_DEPTH = 3


def _loosened(b: Builder, x: Value) -> Value:
    """x, with promises weak enough that what a block makes from it can keep them."""
    if x.exact and (x.dtype not in WIDE_FLOATS or x.scale == WILD or b.edge_values):
        return x.but(scale=WILD)
    return b.tame(x, 4).but(exact=False, scale=4)


def _block(b: Builder, values: list[Value], models: list[Value]) -> list[Value]:
    b.pool += values
    return [
        b.conform(b.grow(value, b.pick(0, 1, 1, 2, 3) if index == 0 else b.pick(0, 1)), model)
        for index, (value, model) in enumerate(zip(values, models, strict=True))
    ]


def _carried(b: Builder, x: Value) -> list[Value]:
    need(b.depth < MAX_DEPTH - b.traced)
    b.interface.read.add(id(x.ref))
    return [_loosened(b, value) for value in [x, *b.rng.choices(b.pool, k=b.pick(0, 0, 1, 2))]]


def _scalar(b: Builder, dtype: str, values: list[int]) -> Value:
    """A constant or an input, which the command line may bind."""
    if b.chance(0.25):
        return b.const(b.pick(*values), dtype, 4)
    value = b.placeholder(dtype, (), 4)
    runs = b.interface.feeds[value]
    runs[:] = [
        run.dtype.type(n) for run, n in zip(runs, b.rng.sample(values, len(runs)), strict=True)
    ]
    return value


def predicate(b: Builder) -> Value:
    scalars = [v for v in b.pool if v.exact and v.shape == () and v.dtype in ("bool", "int32")]
    if scalars and b.chance(0.5):
        value = b.rng.choice(scalars)
        return value if value.dtype == "bool" else b.op("Less", [value, b.const(1)])
    b.pool.insert(0, _scalar(b, "bool", [0, 1]))
    return b.pool[0]


def cond(b: Builder, x: Value) -> Value:
    models = _carried(b, x)
    case = not b.traced and b.chance(0.12)
    selector = _scalar(b, "int32", [-1, 0, 1, 2, 3]) if case else predicate(b)
    blocks = [lambda inner: _block(inner, models, models)] * (3 if case else 2)
    first, *others = control_flow.cond(b, selector, blocks, models)
    b.pool += others
    return first


def _trips(b: Builder) -> Value:
    return _scalar(b, "int32", [0, 1, 2, 2] if b.depth else [0, 1, 2, 3, 3])


def loop(b: Builder, x: Value) -> Value:
    start = _carried(b, x)
    if b.chance(0.2) and x.dtype != "string":  # As a recurrent network starts.
        start[0] = b.op("ZerosLike", [x]).like(start[0])

    def body(inner: Builder, counter: Value, state: list[Value]) -> list[Value]:
        inner.pool.insert(0, counter)
        return _block(inner, inner.pick(state, state, state[::-1]), start)

    counter, first, *others = control_flow.loop(
        b, _trips(b), start, body, control_flow.choose_v1_loop(b)
    )
    b.pool += others + [counter] * b.chance(0.2)
    return first


def growing_loop(b: Builder, x: Value) -> None:
    """A loop variable whose shape changes from trip to trip."""
    need(b.scope is b.root and not b.traced and x.dtype == "float32")
    axis, spelled = b.axis(x.rank)

    def body(inner: Builder, _: Value, state: list[Value]) -> list[Value]:
        part = inner.conform(inner.grow(x, 1), model)
        return inner.scope.emit("ConcatV2", [[*state, part], inner.const(spelled)])

    model = _loosened(b, x)
    start = model.but(shape=(*x.shape[:axis], -1, *x.shape[axis + 1 :]))
    hidden = b.scope.emit("PlaceholderWithDefault", [start], {"shape": start.shape})[0].like(start)
    _, result = control_flow.loop(b, _trips(b), [hidden], body, control_flow.choose_v1_loop(b))
    b.fetch(result)
    b.fetch(b.scope.emit("Shape", [result], {"out_type": "int32"})[0])


class _TensorArray:
    def __init__(self, b: Builder, element: Value, count: int):
        self.element, self.count = element, count
        attrs = {"dtype": element.dtype, "element_shape": b.pick(None, element.shape)}
        self.handle, self.start = b.scope.emit("TensorArrayV3", [b.const(count)], attrs)

    def unstack(self, b: Builder, sequence: Value) -> Value:
        inputs = [self.handle, b.const(range(self.count)), sequence, self.start]
        return b.scope.emit("TensorArrayScatterV3", inputs)[0]

    def read(self, b: Builder, flow: Value, index: Value) -> Value:
        inputs = [self.handle, index, flow]
        return b.scope.emit("TensorArrayReadV3", inputs, {"dtype": self.element.dtype})[0]

    def write(self, b: Builder, flow: Value, index: Value, value: Value) -> Value:
        return b.scope.emit("TensorArrayWriteV3", [self.handle, index, value, flow])[0]

    def stack(self, b: Builder, flow: Value) -> Value:
        inputs = [self.handle, b.const(range(self.count)), flow]
        attrs = {"dtype": self.element.dtype, "element_shape": b.pick(None, self.element.shape)}
        return b.scope.emit("TensorArrayGatherV3", inputs, attrs)[0]


class _TensorList:
    def __init__(self, b: Builder, element: Value, count: int):
        self.element = element
        self.attrs = {"element_dtype": element.dtype}
        (self.start,) = b.scope.emit(
            "TensorListReserve", [self._shape(b), b.const(count)], self.attrs
        )

    def _shape(self, b: Builder) -> Value:
        shape = self.element.shape
        return b.const(shape if b.traced else b.pick(shape, -1, [b.pick(n, -1) for n in shape]))

    def unstack(self, b: Builder, sequence: Value) -> Value:
        return b.scope.emit("TensorListFromTensor", [sequence, self._shape(b)])[0]

    def read(self, b: Builder, flow: Value, index: Value) -> Value:
        return b.scope.emit("TensorListGetItem", [flow, index, self._shape(b)], self.attrs)[0]

    def write(self, b: Builder, flow: Value, index: Value, value: Value) -> Value:
        return b.scope.emit("TensorListSetItem", [flow, index, value])[0]

    def stack(self, b: Builder, flow: Value) -> Value:
        return b.scope.emit("TensorListStack", [flow, self._shape(b)], self.attrs)[0]


def scan(b: Builder, x: Value) -> Value:
    """A recurrence that reads one sequence and writes another."""
    need(x.dtype == "float32" and 0 < x.rank < 5 and x.size <= 500 and x.scale != WILD)
    need(b.depth < (1 if b.traced else 2))
    b.interface.read.add(id(x.ref))
    model, count = b.tame(x, 4).but(exact=False, scale=4), b.pick(2, 3)
    v1 = control_flow.choose_v1_loop(b)
    container = _TensorArray if v1 and (b.traced or b.chance(0.8)) else _TensorList
    time_major = (count, *x.shape)
    batch_major = (x.shape[0], count, *x.shape[1:])
    swap = [1, 0, *range(2, x.rank + 1)]
    if b.chance(0.5):
        sequence = b.op(
            "Transpose", [b.placeholder(x.dtype, batch_major), b.const(swap)], time_major
        )
    else:
        sequence = b.op("Pack", [[b.mate(model, x.shape) for _ in range(count)]], time_major)
    inputs, outputs = container(b, model, count), container(b, model, count)
    filled = inputs.unstack(b, sequence)

    def body(inner: Builder, counter: Value, state: list[Value]) -> list[Value]:
        item = inputs.read(inner, filled, counter).like(model)
        mixed = inner.op("AddV2", [state[0], item], scale=6)
        y = inner.conform(inner.grow(mixed, inner.pick(1, 2, 3)), model)
        return [y, outputs.write(inner, state[1], counter, y)]

    _, last, flow = control_flow.loop(b, b.const(count), [model, outputs.start], body, v1)
    result = outputs.stack(b, flow).like(model.but(shape=time_major, channels_first=False))
    b.pool.append(
        b.op("Transpose", [result, b.const(swap)], batch_major) if b.chance(0.5) else result
    )
    return last


def call(b: Builder, x: Value) -> Value:
    need(not b.traced)
    model = _carried(b, x)[0]

    def body(inner: Builder, argument: Value) -> list[Value]:
        inner.pool = inner.pool[-3:]
        return [inner.grow(argument, inner.pick(0, 1, 2, 3)) for _ in range(inner.pick(1, 1, 2))]

    function = control_flow.define(b, model, body)
    results = function(model)
    for _ in range(b.pick(0, 0, 1, 2)):
        b.pool += results
        other = b.weights(x.shape, dtype=x.dtype) if b.chance(0.3) else results[0]
        results = function(b.conform(other, model))
    b.pool += results[1:]
    return results[0]


def declare_variable(b: Builder, x: Value) -> None:
    """A resource variable that lives from run to run. Its reads and updates form one chain."""
    attrs = {"dtype": "float32", "shape": x.shape, "shared_name": b.scope.unique("variable")}
    (handle,) = b.scope.emit("VarHandleOp", [], attrs)
    b.interface.variable = handle.but(shape=x.shape, channels_first=x.channels_first)
    b.interface.init += b.scope.emit("AssignVariableOp", [handle, b.weights(x.shape)])


def read_variable(b: Builder, _: Value) -> Value:
    handle = b.interface.variable
    need(handle)
    assert handle
    (value,) = b.scope.emit("ReadVariableOp", [handle], {"dtype": "float32"}, [b.scope.order])
    b.scope.order = value.node
    return value.like(handle).but(dtype="float32", exact=False, scale=8)


def update_variable(b: Builder, x: Value) -> None:
    handle = b.interface.variable
    need(handle)
    assert handle
    value = b.conform(x, handle.but(dtype="float32", exact=False, scale=2))
    op = b.pick("AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp")
    b.scope.order = b.scope.emit(op, [handle, value], after=[b.scope.order])[0].node


def reference_variable(b: Builder, x: Value) -> Value:
    """A reference is read when its reader runs, so only control edges order these reads."""
    need(b.scope is b.root and not b.traced and x.dtype in WIDE_FLOATS)
    x = b.tame(x, 2)
    (ref,) = b.scope.emit("VariableV2", [], {"dtype": x.dtype, "shape": x.shape})
    step, reads = b.scope.emit("Assign", [ref, x])[0], []
    for _ in range(b.pick(1, 2, 3)):
        if b.chance(0.5):
            (read,) = b.scope.emit("Neg", [b.scope.forward("Identity", ref, step.node)])
        else:
            (read,) = b.scope.emit("Neg", [ref], after=[step.node])
        reads.append(read.like(x).but(exact=False, scale=5))
        op, value = b.pick("Assign", "AssignAdd", "AssignSub"), b.weights(x.shape, dtype=x.dtype)
        (step,) = b.scope.emit(op, [ref, value], after=[read.node])
    b.pool += reads
    return b.scope.emit("Neg", [step])[0].like(reads[0])


RULES: dict[Rule, float] = {
    cond: 5,
    loop: 5,
    growing_loop: 0.4,
    scan: 1.5,
    call: 4,
    read_variable: 8,
    update_variable: 12,
    reference_variable: 2,
}
