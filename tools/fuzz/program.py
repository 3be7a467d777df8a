"""Makes the random graph of a seed, with its feeds and fetches."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fuzz.builder import RUNS, Builder, Rule
from fuzz.rules import arithmetic, arrays, flow, images, oddities
from fuzz.scopes import Scope, Traced
from fuzz.value import DATA_TYPES, WIDE_FLOATS, WILD, Shape, Value
from harness import control_flow_v2, tf

PRODUCER_VERSION = tf.GRAPH_DEF_VERSION


@dataclass
class Program:
    """A graph and how to run it.

    Attributes:
        feeds: For each tensor, its value in each run.
        fetch: For each tensor, whether it has to stay exactly the same.
        settings: The fed tensors that `--set` binds, with its spelling of the value.
        fixed_shapes: The fed tensors whose shapes `--shape` states.
        shapes: The true shapes of tensors of the main graph.
        inner: More tensors that could be fetched, in the form of `fetch`, for the reducer.
    """

    graph: tf.GraphDef = field(default_factory=tf.GraphDef)
    feeds: dict[str, list[Any]] = field(default_factory=dict)
    fetch: dict[str, bool] = field(default_factory=dict)
    init: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    fixed_shapes: list[str] = field(default_factory=list)
    shapes: dict[str, Shape] = field(default_factory=dict)
    inner: dict[str, bool] = field(default_factory=dict)


def combine(programs: Sequence[Program]) -> Program:
    """One file for several graphs, so that they share the cost of a process and a session."""
    result = Program()
    for program in programs:
        result.graph.MergeFrom(program.graph)
        result.feeds |= program.feeds
        result.fetch |= program.fetch
        result.init += program.init
        result.settings |= program.settings
        result.fixed_shapes += program.fixed_shapes
        result.shapes |= program.shapes
        result.inner |= program.inner
    return result


def _rules(math: float, moves: float, image: float, control: float) -> dict[Rule, float]:
    groups = [
        (arithmetic, math),
        (arrays, moves),
        (images, image),
        (flow, control),
        (oddities, control),
    ]
    return {
        rule: share * weight for module, share in groups for rule, weight in module.RULES.items()
    }


def _image(b: Builder) -> Value:
    rank = b.pick(4, 4, 4, 5)
    sizes = (
        b.rng.sample([2, 3, 4, 5, 6], rank - 1)
        if b.chance(0.8)
        else [b.pick(1, 4) for _ in range(rank - 1)]
    )
    return b.placeholder("float32", [b.pick(1, 2, 2), *sizes]).but(channels_first=b.chance(0.35))


def _operand(b: Builder) -> Value:
    dtype = b.pick(*DATA_TYPES, *["float32"] * 6, "int32", "int32", "int64")
    shape = [b.pick(1, 2, 3, 4, 5) for _ in range(b.pick(0, 1, 1, 2, 2, 3, 4))]
    scale = b.pick(WILD, 5)
    return b.placeholder(dtype, shape, scale) if b.chance(0.5) else b.weights(shape, scale, dtype)


def _name(value: Value) -> str:
    return str(getattr(value.ref, "name", value.ref))


def _sinks(b: Builder) -> list[Value]:
    return [value for value in b.pool if id(value.ref) not in b.interface.read] or b.pool[-1:]


def _finish(b: Builder, graph: tf.GraphDef, fetch: Sequence[Value]) -> Program:
    graph.versions.producer = PRODUCER_VERSION
    program = Program(graph, init=[v.ref for v in b.interface.init], shapes=b.interface.shapes)
    program.fetch = {_name(value): value.exact for value in [*fetch, *b.interface.fetch]}
    program.inner = {_name(value): value.exact for value in b.pool}
    for value, runs in b.interface.feeds.items():
        name = _name(value)
        program.feeds[name] = runs
        program.fetch.pop(name, None)  # TensorFlow refuses to fetch what is fed.
        plain = value.shape == () and value.dtype in ("bool", "int32") and "Placeholder" in name
        if plain and b.chance(0.15):
            program.feeds[name] = runs[:1] * RUNS
            program.settings[name] = str(runs[0]).lower()
        elif value.rank and "/Placeholder_" in name and b.chance(0.05):
            program.fixed_shapes.append(name)
    return program


def _forward(seed: int, rng: random.Random, prefix: str, fast_math: bool) -> Program:
    with_images = rng.random() < 0.55
    rules = _rules(1, rng.choice([0.3, 1, 2]), 2 * with_images, rng.choice([0, 0.3, 1, 2]))
    scope = Scope(prefix, with_defaults=rng.random() < 0.5)
    b = Builder(seed, scope, rules, edge_values=not (with_images or fast_math), fast_math=fast_math)
    x = _image(b) if with_images else _operand(b)
    if b.chance(0.15):
        flow.declare_variable(b, x)
    fetch = [b.op("Identity", [b.grow(x, rng.randint(3, 9))])]
    fetch += [value for value in _sinks(b) if b.chance(0.9)]
    fetch += [value for value in b.pool if b.chance(0.05)]
    if b.interface.variable:
        fetch.append(flow.read_variable(b, x))
    elif b.chance(0.2):  # Feeding a tensor cuts off the side effects above it.
        value = b.rng.choice(b.pool + b.interface.feedable)
        fed = {fed.ref for fed in b.interface.feeds}
        if value.ref not in fed and not scope.stateful and not _runs_a_function(scope, value):
            b.feed(value)
    return _finish(b, scope.graph, fetch)


def _runs_a_function(scope: Scope, value: Value) -> bool:
    """TensorFlow lowers such a node first, and then ignores a feed of one of its outputs."""
    node = next(node for node in scope.graph.node if node.name == value.node)
    return any(attr.HasField("func") or attr.list.func for attr in node.attr.values())


def _with_gradients(seed: int, rng: random.Random, prefix: str, fast_math: bool) -> Program:
    scope = Traced(prefix, functional=rng.random() < 0.3)
    b = Builder(seed, scope, _rules(1, 1, 2, 0.5), edge_values=False, fast_math=fast_math)
    with scope.tf_graph.as_default(), tf.name_scope(prefix), control_flow_v2(scope.functional):
        x = b.grow(_image(b), rng.randint(0, 2))
        if x.dtype == "float32" and x.scale != WILD and b.chance(0.7):
            x = b.pick(
                flow.loop, flow.cond, flow.scan if 0 < x.rank < 5 and x.size <= 500 else flow.loop
            )(b, x)
        y = b.grow(x, rng.randint(1, 2))
        outputs = [v for v in dict.fromkeys([x, y]) if v.dtype == "float32" and v.scale != WILD]
        sources = [v for v in b.interface.feeds if v.dtype in WIDE_FLOATS]
        seeds = [b.weights(value.shape).ref for value in outputs]
        gradients = tf.gradients([v.ref for v in outputs], [v.ref for v in sources], seeds)
        fetch = [
            source.but(ref=tf.convert_to_tensor(gradient), exact=False)
            for source, gradient in zip(sources, gradients, strict=True)
            if gradient is not None
        ]
        fetch.append(b.op("Identity", [y]))
    return _finish(b, scope.tf_graph.as_graph_def(), fetch)


def generate(seed: int, fast_math: bool = False) -> Program:
    """The seed's graph. All its names start with g and the seed."""
    rng = random.Random(f"kind {seed}")
    build = _with_gradients if rng.random() < 0.05 else _forward
    return build(seed, rng, f"g{seed}/", fast_math)
