"""Elementwise ops, casts, reductions and matrix products."""

import math

import numpy as np

from fuzz.builder import Builder, Rule
from fuzz.value import DATA_TYPES, FLOATS, INTEGERS, NUMBERS, WIDE_FLOATS, WILD, Value, need


def _may_have_kink(b: Builder, *inputs: Value) -> None:
    """A kink in a function is a jump in its gradient."""
    need(not b.traced or all(x.exact for x in inputs))


def forwarding(b: Builder, x: Value) -> Value:
    op = b.pick("Identity", "Identity", "Identity", "StopGradient", "Snapshot", "IdentityN")
    need(op != "Snapshot" or not b.traced)  # It has no gradient.
    if op != "IdentityN":
        return b.op(op, [x])
    inputs = [x, b.rng.choice(b.pool)]
    outputs = b.ops(op, [inputs], [v.shape for v in inputs])
    b.pool.append(outputs[1].like(inputs[1]))
    return outputs[0].like(x)


def unary(b: Builder, x: Value) -> Value:
    op = b.pick("Neg", "Neg", "Abs", "Relu", "Relu", "Relu6", "LeakyRelu", "Square", "Invert")
    if op == "Square":
        need(x.dtype in NUMBERS)
        return b.op(op, [x], scale=_capped(x.scale * x.scale))
    _may_have_kink(b, x)
    for _ in range(b.pick(1, 1, 2)):
        x = b.op("LogicalNot" if x.dtype == "bool" else op, [x], scale=_wrapped(x, x.scale))
    return x


def _capped(scale: float) -> float:
    return scale if scale < 1000 else WILD


def _wrapped(x: Value, scale: float) -> float:
    """Narrow and unsigned integers wrap around to large values."""
    return WILD if x.dtype in INTEGERS[2:] else _capped(scale)


def filled_like(b: Builder, x: Value) -> Value:
    need(x.dtype != "string")
    return b.op(b.pick("ZerosLike", "OnesLike"), [x], scale=1).but(exact=True)


def rounding(b: Builder, x: Value) -> Value:
    need(x.exact and x.dtype in NUMBERS)
    op = b.pick("Floor", "Ceil", "Round", "Rint", "Sign", "IsNan", "IsInf", "IsFinite")
    need(op != "Round" or x.dtype in FLOATS)  # TensorFlow's Round gives 0 for all integers.
    return b.op(op, [x], scale=1 if op.startswith("Is") else x.scale + 1)


def smooth(b: Builder, x: Value) -> Value:
    x = b.tame(x)
    op = b.pick("Tanh", "Sigmoid", "Sin", "Cos", "Erf", "Softsign", "Softplus", "Elu", "Softmax")
    need(x.rank or op != "Softmax")
    return b.op(op, [x], exact=False, scale=x.scale + 1 if op in ("Softplus", "Elu") else 1)


def guarded(b: Builder, x: Value) -> Value:
    """An op with a pole or a steep part, kept away from there."""
    x = b.tame(x, 2)
    if b.chance(0.2):
        return b.op(b.pick("Exp", "Expm1"), [x], exact=False, scale=math.exp(x.scale))
    x = b.op("AddV2", [b.op("Square", [x]), b.positive((), x.dtype)])
    op = b.pick("Sqrt", "Rsqrt", "Log", "Log1p", "Reciprocal", "Pow", "Pow")
    inputs = [x, b.const(b.pick(0, 1, 2, -1, 0.5, -0.5), x.dtype)] if op == "Pow" else [x]
    return b.op(op, inputs, exact=False, scale=10 if op == "Pow" else 3)


def lookalike(b: Builder, x: Value) -> Value:
    """What --fast-math has a shorter spelling for."""
    x = b.tame(x, 2)
    one = b.const(np.ones(b.pick((), (), b.operand_shape(x))), x.dtype)
    positive = b.op("AddV2", [b.op("Square", [x]), b.positive((), x.dtype)], exact=False)
    match b.pick("Log1p", "Expm1", "Rsqrt", "Reciprocal"):
        case "Log1p":
            return b.op("Log", [b.op("AddV2", b.pick([positive, one], [one, positive]))], scale=2)
        case "Expm1":
            inputs = [b.op("Exp", [x], exact=False), one]
            return b.op("Sub", b.pick(inputs, inputs, inputs[::-1]), scale=7)
        case "Rsqrt":
            return b.op("RealDiv", [x, b.op("Sqrt", [positive])], scale=1)
    return b.op("Reciprocal", [b.op("Reciprocal", [positive])], scale=6)


def at_the_edges(b: Builder, x: Value) -> None:
    """Approximate functions of edge values. Nothing can safely be built on the result."""
    need(x.exact and x.dtype in WIDE_FLOATS and b.scope is b.root and not b.traced)
    op = b.pick("Sqrt", "Rsqrt", "Log", "Reciprocal", "Tanh", "Sigmoid", "Pow")
    inputs = [x, b.const(b.pick(0, 1, 2, -1, 0.5, -0.5), x.dtype)] if op == "Pow" else [x]
    b.fetch(b.op(op, inputs, exact=False))


def binary(b: Builder, x: Value) -> Value:
    y = b.mate(x)
    inputs = b.pick([x, y], [x, y], [y, x])
    if x.dtype == "string":
        return b.op("Add", inputs)
    if x.dtype == "bool":
        return b.op(b.pick("LogicalAnd", "LogicalOr"), inputs)
    if x.dtype in INTEGERS and b.chance(0.15):
        return b.op(b.pick("BitwiseAnd", "BitwiseOr", "BitwiseXor"), inputs, scale=WILD)
    op = b.pick("Add", "AddV2", "Sub", "Mul", "Mul", "Maximum", "Minimum", "SquaredDifference")
    total = x.scale + y.scale
    if op in ("Maximum", "Minimum"):
        _may_have_kink(b, x, y)
        return b.op(op, inputs)
    need(x.dtype in NUMBERS or op in ("Add", "AddV2", "Sub"))
    scale = {"Mul": x.scale * y.scale, "SquaredDifference": total * total}.get(op, total)
    return b.op(op, inputs, scale=_wrapped(x, scale))


def add_n(b: Builder, x: Value) -> Value:
    """AddN starts from whichever input's buffer it can reuse, so its rounding is not fixed."""
    x = x if x.dtype in INTEGERS else b.tame(x)
    terms = [x, *(b.mate(x, x.shape) for _ in range(b.pick(0, 1, 2, 3)))]
    scale = sum(term.scale for term in terms)
    need(x.dtype in INTEGERS or scale < 100)
    return b.op("AddN", [terms], exact=x.dtype in INTEGERS, scale=_wrapped(x, scale))


def divide(b: Builder, x: Value) -> Value:
    shape = b.operand_shape(x)
    if x.dtype in INTEGERS:  # Dividing by 0 fails, and dividing the lowest value by -1 traps.
        choices = [1, 1, 2, 3, 7] + [-2, -3] * (x.dtype[0] != "u")
        divisor = b.const(b.arrays.choice(choices, b.pick((), shape)), x.dtype, 7)
        return b.op(
            b.pick("FloorDiv", "FloorMod", "TruncateDiv", "TruncateMod", "Div"), [x, divisor]
        )
    need(x.dtype in FLOATS)
    if x.exact and b.edge_values:
        op = b.pick("RealDiv", "RealDiv", "Div", "FloorDiv", "FloorMod", "DivNoNan", "MulNoNan")
        return b.op(op, [x, b.mate(x, exact=True)], scale=WILD)
    divisor = b.positive(shape, x.dtype) if b.chance(0.7) else b.const(b.pick(1, 2), x.dtype)
    return b.op("RealDiv", [x, divisor], scale=2 * x.scale)


def compare(b: Builder, x: Value) -> Value:
    need(x.exact)
    op = b.pick("Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual")
    return b.op(op, [x, b.mate(x, exact=True)], scale=1)


def select(b: Builder, x: Value) -> Value:
    if b.chance(0.5):
        op, y, shape = "Select", b.mate(x, x.shape), b.pick((), x.shape[:1], x.shape)
    else:
        op, y, shape = "SelectV2", b.mate(x, b.pick((), x.shape)), b.pick((), x.shape[-1:], x.shape)
    condition = b.mate(x.but(dtype="bool", exact=True, scale=1), shape)
    return b.op(op, [condition, *b.pick([x, y], [y, x])], x.shape)


def cast(b: Builder, x: Value) -> Value:
    need(x.dtype != "string")
    for _ in range(b.pick(1, 1, 2, 3)):
        targets = (*NUMBERS, "bool", "float32", "int32") if x.exact else WIDE_FLOATS
        target = b.pick(*targets) if x.dtype != "complex64" and not b.traced else "float32"
        if x.dtype in FLOATS and target in INTEGERS and (x.scale > 20 or target[0] == "u"):
            target = x.dtype  # The result is undefined where it is out of range.
        scale = 1 if "bool" in (x.dtype, target) else x.scale
        x = b.op("Cast", [x], DstT=target, scale=WILD if target[0] == "u" else scale)
    return x


def reduce(b: Builder, x: Value) -> Value:
    need(x.dtype in (*WIDE_FLOATS, *INTEGERS, "bool"))
    spatial = range(2, x.rank) if x.channels_first else range(1, x.rank - 1)
    axes = b.pick(list(spatial), b.rng.sample(range(x.rank), b.rng.randint(0, x.rank)))
    keep = b.chance(0.5)
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keep or i not in axes]
    count, exact, scale = x.size // math.prod(shape), True, x.scale
    if x.dtype == "bool":
        op = b.pick("All", "Any")
    elif x.dtype in INTEGERS:
        op, scale = b.pick("Sum", "Prod", "Max", "Min"), WILD
    elif b.chance(0.3):
        need(x.scale != WILD)
        _may_have_kink(b, x)
        op = b.pick("Max", "Min")
    else:
        op, x, exact = b.pick("Sum", "Mean") if count <= 12 else "Mean", b.tame(x), False
        scale = x.scale * (count if op == "Sum" else 1)
    spelled = [axis - x.rank * b.chance(0.2) for axis in axes]
    indices = b.index(spelled[0] if len(axes) == 1 and b.chance(0.5) else spelled)
    return b.op(op, [x, indices], shape, keep_dims=keep, exact=exact, scale=scale)


def arg_reduce(b: Builder, x: Value) -> Value:
    need(x.exact and (x.dtype in INTEGERS or x.scale != WILD))
    axis, spelled = b.axis(x.rank)
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    op, dtype = b.pick("ArgMax", "ArgMin"), b.pick("int32", "int64")
    return b.op(op, [x, b.const(spelled)], shape, output_type=dtype, scale=x.shape[axis])


def cumsum(b: Builder, x: Value) -> Value:
    axis, spelled = b.axis(x.rank)
    need(x.shape[axis] <= 12)
    x = x if x.dtype in INTEGERS else b.tame(x)
    options = {"exclusive": b.chance(0.5), "reverse": b.chance(0.5)}
    scale, exact = _wrapped(x, x.scale * x.shape[axis]), x.dtype in INTEGERS
    return b.op("Cumsum", [x, b.const(spelled)], x.shape, exact=exact, scale=scale, **options)


def scale_and_shift(b: Builder, x: Value) -> Value:
    """What follows a convolution or a matrix product, and often can be folded into it."""
    for _ in range(b.pick(0, 1, 1, 2, 3)):
        if b.chance(0.1):
            b.pool.append(x)
        channels = (x.shape[1], *[1] * (x.rank - 2)) if x.channels_first else x.shape[-1:]
        shape = b.pick(channels, channels, (1,) * (x.rank - len(channels)) + channels, None)
        shape = b.operand_shape(x) if shape is None else shape
        op = b.pick("Mul", "Mul", "AddV2", "Add", "Sub", "RealDiv", "BiasAdd")
        if op == "BiasAdd":
            bias = b.weights([x.shape[1 if x.channels_first else -1]], dtype=x.dtype)
            layout = "NCHW" if x.channels_first else "NHWC"
            x = b.op(op, [x, bias], x.shape, data_format=layout, scale=x.scale + 0.5)
        elif op == "RealDiv":
            x = b.op(op, [x, b.positive(shape, x.dtype)], scale=x.scale * 1.5)
        else:
            y = b.weights(shape, dtype=x.dtype)
            x = b.op(op, b.pick([x, y], [x, y], [y, x]), scale=x.scale + 0.5 * (op != "Mul"))
    return x


def matmul(b: Builder, x: Value) -> Value:
    need(x.rank >= 2)
    x = b.tame(x)
    flip_x, flip_w = b.chance(0.25), b.chance(0.25)
    rows, inner = x.shape[-2:][:: -1 if flip_x else 1]
    columns = b.pick(1, 3, 4, rows)
    w = b.weights((inner, columns)[:: -1 if flip_w else 1], inner**-0.5, x.dtype)
    op, keys = (
        ("MatMul", ("transpose_a", "transpose_b"))
        if x.rank == 2
        else ("BatchMatMulV2", ("adj_x", "adj_y"))
    )
    flips = dict(zip(keys, (flip_x, flip_w), strict=True))
    y = b.op(op, [x, w], (*x.shape[:-2], rows, columns), exact=False, scale=1.5 * x.scale, **flips)
    return scale_and_shift(b, y)


def clip(b: Builder, x: Value) -> Value:
    need(x.dtype in WIDE_FLOATS and x.scale != WILD)
    _may_have_kink(b, x)
    low, high = b.const(b.pick(0, -1), x.dtype), b.const(b.pick(1, 6), x.dtype)
    if b.chance(0.5):
        return b.op("ClipByValue", [x, low, high])
    return b.op("Maximum", [b.op("Minimum", [x, high]), low])


def integer_op(b: Builder, x: Value) -> Value:
    need(x.dtype in INTEGERS)
    op = b.pick("LeftShift", "RightShift", "Pow")
    amounts = [0, 1, 2, 3] if op == "Pow" else [0, 1, 2, 7, 31, 64]
    return b.op(
        op, [x, b.const(b.arrays.choice(amounts, b.pick((), x.shape)), x.dtype)], scale=WILD
    )


def new_source(b: Builder, x: Value) -> Value:
    dtype = b.pick(x.dtype, x.dtype, *DATA_TYPES) if b.edge_values else x.dtype
    return b.source(dtype, x.shape, b.edge_values)


def seeded_random(b: Builder, x: Value) -> Value:
    """Elsewhere than in the main graph, the order of the draws is not fixed."""
    need(b.scope is b.root and x.dtype in WIDE_FLOATS and not b.traced)
    noise = b.op(
        "RandomUniform", [b.shape_of(x)], x.shape, dtype=x.dtype, seed=1, seed2=b.pick(1, 2)
    )
    return b.op("Mul", [x, noise])


def debug_op(b: Builder, x: Value) -> Value:
    need(x.scale != WILD and x.dtype in WIDE_FLOATS)
    return b.op("CheckNumerics", [x], message="not finite")


RULES: dict[Rule, float] = {
    forwarding: 4,
    unary: 5,
    filled_like: 1,
    rounding: 2,
    smooth: 3,
    guarded: 1,
    lookalike: 0.7,
    at_the_edges: 1,
    binary: 14,
    add_n: 1.5,
    divide: 3,
    compare: 2,
    select: 2,
    cast: 3,
    reduce: 4,
    arg_reduce: 1,
    cumsum: 0.5,
    matmul: 2,
    clip: 1,
    integer_op: 1,
    new_source: 1,
    seeded_random: 0.5,
    debug_op: 0.3,
}
