"""What verify, --repair, --watch and inspect say, held against what TensorFlow does."""

import itertools
import json
import random

import numpy as np
import pytest
from tensorflow.python.debug.lib import debug_utils

from harness import check, control_flow_v2, grapnel, grapnel_json, optimize, run, save_graph, tf
from harness.runtime import session_config

PREDICATES = ("p", "q", "r")
CHOICES = [
    {f"{name}:0": value for name, value in zip(PREDICATES, values, strict=True)}
    for values in itertools.product([False, True], repeat=len(PREDICATES))
]
COUNTS = ["count", "nan", "neg_inf", "negative", "zero", "positive", "pos_inf"]
FIGURES = [*COUNTS, "min", "max", "mean", "variance"]


def current():
    return tf.get_default_graph().as_graph_def()


def saved(tmp_path, graph=None):
    return save_graph(current() if graph is None else graph, tmp_path / "graph.pb")


def fetch_flags(names):
    return [f"--fetch={name}" for name in names]


def tags(summary):
    return sorted(value.tag for value in tf.Summary.FromString(summary).value)


def liveness(graph, names):
    """For each tensor, whether TensorFlow can fetch it under each of CHOICES."""

    def is_live(name, feeds):
        try:
            session.run(name, feeds)
        except tf.errors.InvalidArgumentError as error:
            assert "does not have value" in error.message
            return False
        return True

    with tf.Graph().as_default(), tf.Session(config=session_config()) as session:
        tf.import_graph_def(graph, name="")
        return {name: [is_live(name, feeds) for feeds in CHOICES] for name in names}


class RandomNest:
    """Nested conds with loops in them, and tensors that leave their branches without a Merge."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.predicates = [tf.placeholder(tf.bool, [], name) for name in PREDICATES]
        self.tensors = []
        start = tf.constant(1.0)
        for _ in range(2):
            self.block(start, depth=3)
        self.sample = self.rng.sample(self.tensors, min(4, len(self.tensors)))
        for _ in range(4):
            first, second = self.rng.choices(self.tensors + self.sample, k=2)
            if self.rng.random() < 0.5:
                with tf.control_dependencies([second]):
                    second = tf.identity(start)
            self.sample.append(first + second)

    def predicate(self, depth=2):
        kind = self.rng.choice("---!&|?") if depth else "-"
        if kind == "-":
            return tf.identity(self.rng.choice(self.predicates))
        if kind == "!":
            return tf.logical_not(self.predicate(depth - 1))
        if kind == "?":
            return tf.cond(self.predicate(0), lambda: self.predicate(0), lambda: self.predicate(0))
        combine = tf.logical_and if kind == "&" else tf.logical_or
        return combine(self.predicate(depth - 1), self.predicate(depth - 1))

    def block(self, x, depth):
        x = tf.negative(x)
        self.tensors.append(x)
        if self.rng.random() < 0.25:
            body = lambda i, v: (i + 1, tf.cond(i < 1, lambda: v + x, lambda: v))  # noqa: E731
            x = tf.while_loop(lambda i, _: i < 2, body, (0, x))[1]
            self.tensors.append(x)
        if depth and self.rng.random() < 0.7:
            branch = lambda: self.block(x, depth - 1)  # noqa: E731
            result = tf.cond(self.predicate(), branch, branch)
            self.tensors.append(result)
            return result
        return x


@pytest.mark.parametrize("seed", range(12))
def test_deadness_agrees_with_tensorflow(seed, tmp_path):
    sample = RandomNest(seed).sample
    names = [tensor.name for tensor in sample]
    live = liveness(current(), names)

    report = grapnel_json("verify", saved(tmp_path), *fetch_flags(names), status=None)
    found = {d["nodes"][0]: d["severity"] for d in report["diagnostics"]}
    expected = {
        name.split(":")[0]: "warning" if any(runs) else "error"
        for name, runs in live.items()
        if not all(runs)
    }
    assert found == expected

    # A repair computes each condition in the graph, which shows its whole truth table.
    merged = tf.summary.merge([tf.summary.scalar(f"s{i}", t) for i, t in enumerate(sample)])
    repaired = optimize(current(), ["--repair", "--fetch", merged.name, "--feed", "p,q,r"])
    for choice, [summary] in enumerate(run(repaired.graph_def, [merged.name], CHOICES)):
        assert tags(summary) == [f"s{i}" for i, name in enumerate(names) if live[name][choice]]


@pytest.mark.parametrize("passes", [["--passes=prune"], []])
def test_a_repaired_summary_runs_only_the_branches_taken(passes):
    p, q, r = (tf.placeholder(tf.bool, [], name) for name in PREDICATES)
    counter = tf.Variable(0.0, use_resource=False)
    parts, effects = [tf.summary.scalar("always", 1.0)], []

    def branch(tag, step):
        value = tf.assign_add(counter, step)
        parts.append(tf.summary.scalar(tag, value, family="f"))
        return value

    def inner():
        branch("p", 1.0)
        # Its predicate is computed in the branch, and is dead outside it.
        test = tf.cast(q, tf.float32) > 0.5
        return tf.cond(test, lambda: branch("pq", 10.0), lambda: 0.0)

    def effect():
        effects.append(tf.assign_add(counter, 1000.0))
        return effects[0]

    tf.cond(p, inner, lambda: branch("not_p", 100.0))
    tf.cond(r, effect, lambda: 0.0)
    with tf.control_dependencies(effects):
        merged = tf.summary.merge([parts[0], tf.summary.merge(parts[1:])]).name
    keep = [merged, counter.initializer.name, counter.name]
    repaired = optimize(current(), ["--repair", *passes, *fetch_flags(keep)])
    assert len(repaired.report["repairs"]) == 1

    config = session_config()
    config.inter_op_parallelism_threads = -1  # The increments take no lock.
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        tf.import_graph_def(repaired.graph_def, name="")
        for feeds in CHOICES:
            session.run(counter.initializer.name)
            found = {tag.split("/")[-1] for tag in tags(session.run(merged, feeds))}
            on_p, on_q, on_r = feeds.values()
            assert found == {"always", "p" if on_p else "not_p", *(["pq"] * (on_p and on_q))}
            assert session.run(counter.name) == (1 + 10 * on_q if on_p else 100) + 1000 * on_r


def test_a_variable_as_the_predicate_is_no_fault(tmp_path):
    flag, x = tf.Variable(True, use_resource=True), tf.placeholder(tf.float32, [])
    y = tf.cond(flag, lambda: x + 1, lambda: x * 2)
    assert grapnel_json("verify", saved(tmp_path), "--fetch", y.name)["diagnostics"] == []


def test_repair_moves_a_chain_with_an_anchored_constant_off_a_back_edge():
    x = tf.placeholder(tf.float32, [], "x")
    y = tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v + 1), (0, x))[1]
    with tf.name_scope("stray"):
        tf.negative(tf.multiply(x, tf.constant(2.0, name="two"), "double"), "negate")
    graph = current()
    node = {n.name: n for n in graph.node}
    node["stray/two"].input.append("^while/NextIteration_1")
    node["stray/double"].input[0] = "while/NextIteration_1"
    node["while/Merge_1"].input[1] = "stray/negate"

    repaired = optimize(graph, ["--repair", "--fetch", y.name])
    assert "stray/double" in repaired.report["repairs"][0]
    assert run(repaired.graph_def, [y.name], [{"x:0": 1.0}]) == [[-14.0]]


@pytest.mark.parametrize(
    ("op", "inputs", "expected", "moves"),
    [
        ("Neg", ["while/NextIteration_1"], -3, True),
        ("AddV2", ["while/NextIteration_1", "while/Less/Enter"], 7, True),
        ("Identity", ["while/Less/Enter", "^while/NextIteration_1"], 4, True),
        ("AddV2", ["while/NextIteration_1", "while/Merge"], 7, False),
    ],
    ids=["alone", "invariant", "control", "counter"],
)
def test_a_node_after_a_next_iteration_that_closes_no_cycle(op, inputs, expected, moves, tmp_path):
    n = tf.placeholder(tf.int32, [], "n")
    with control_flow_v2(False):
        y = tf.while_loop(lambda i, _: i < n, lambda i, _: (i + 1, i), (0, 7))[1]
    graph = current()
    graph.node.add(name="stray", op=op, input=inputs).attr["T"].type = tf.int32.as_datatype_enum
    next(node for node in graph.node if node.name == "while/Merge_1").input[1] = "stray"
    feeds = [{"n:0": 0}, {"n:0": 4}]
    assert run(graph, [y.name], feeds) == [[7], [expected]]

    found = grapnel_json("verify", saved(tmp_path, graph), "--fetch", y.name)["diagnostics"]
    assert [(each["code"], each["nodes"]) for each in found] == [("irregular-loop", ["stray"])]
    repaired = optimize(graph, ["--repair", "--fetch", y.name])
    assert bool(repaired.report["repairs"]) == moves
    assert run(repaired.graph_def, [y.name], feeds) == [[7], [expected]]


def test_repair_lets_tensorflow_import_stale_annotations(tmp_path):
    x = tf.placeholder(tf.float32, [2, 3, 3, 4], "x")
    ones = tf.placeholder(tf.float32, [4], "ones")
    gradients = tf.raw_ops.FusedBatchNormGrad(
        y_backprop=x, x=x, scale=ones, reserve_space_1=ones, reserve_space_2=ones, name="norm"
    )
    tf.identity(gradients[3], "after")
    tf.negative(x, "y")
    graph = tf.get_default_graph().as_graph_def(add_shapes=True)
    node = {n.name: n for n in graph.node}
    node["norm"].attr["_output_shapes"].list.shape[3].dim[0].size = 4
    node["after"].attr["_output_shapes"].list.shape[0].dim[0].size = 4
    node["y"].attr["_class"].list.s.append(b"loc:@gone")
    with pytest.raises(ValueError, match=r"_output_shapes|colocated"):
        run(graph, [], [])

    found = grapnel_json("verify", saved(tmp_path, graph))["diagnostics"]
    assert {d["code"] for d in found} == {"stale-shape", "dangling-colocation"}
    assert all("--repair" in d["message"] for d in found)
    repaired = optimize(graph, ["--repair", "--passes", "prune"])
    assert run(repaired.graph_def, ["y:0"], [{"x:0": np.ones(x.shape)}])[0][0].sum() == -72


@pytest.mark.parametrize("edit", ["inlining", "a known predicate", "--shape"])
def test_a_false_shape_that_an_edit_uncovers_is_dropped(edit):
    x = tf.placeholder(tf.float32, [None if edit == "--shape" else 2, 3], "x")
    if edit == "inlining":
        y = tf.function(lambda a: tf.tanh(a) * a, input_signature=[tf.TensorSpec(None)])(x)
    elif edit == "a known predicate":
        y = tf.tanh(tf.cond(tf.constant(True), lambda: x, lambda: x[:1]))
    else:
        y = tf.tanh(x)
    graph = tf.get_default_graph().as_graph_def(add_shapes=True)
    inner = [node for function in graph.library.function for node in function.node_def]
    for node in [*graph.node, *inner]:
        if node.op == "Tanh":
            shapes = node.attr["_output_shapes"].list.shape
            del shapes[:]
            shapes.append(tf.TensorShape([1, 3]).as_proto())

    result = check(y, "--shape x=2,3" if edit == "--shape" else "", graph=graph, stable=True)
    assert result.ops["Tanh"] == 1
    assert "Tanh" in result.report["repairs"][0]
    if edit != "--shape":
        assert "_output_shapes" in {n.name: n for n in result.graph_def.node}["x"].attr


@pytest.mark.parametrize("dtype", [tf.float32, tf.float16, tf.int64])
def test_probes_are_safe_in_conds(dtype):
    p, x = tf.placeholder(tf.bool, [], "p"), tf.placeholder(dtype, [3], "x")
    y = tf.cond(p, lambda: tf.negative(x, "seen"), lambda: x)
    y = tf.square(y, "also_seen")
    result = optimize(current(), ["--fetch", y.name, "--watch", "seen$"])
    probes = result.report["probes"]
    assert probes == ["also_seen/probe:0", "cond/seen/probe:0"]
    assert all(name in result.log for name in probes)

    runs = [{"p:0": taken, "x:0": [1, 2, 3]} for taken in (True, False)]
    taken, untaken = run(result.graph_def, [y.name, *probes], runs)
    assert taken[0].tolist() == untaken[0].tolist() == [1, 4, 9]
    assert taken[1][8:10].tolist() == untaken[1][8:10].tolist() == [1, 9]
    assert (taken[2][1], taken[2][10], untaken[2][1]) == (3, -2, 0)


def test_a_probe_in_a_loop_is_refused_with_the_reason(tmp_path):
    x = tf.placeholder(tf.float32, [], "x")
    y = tf.while_loop(lambda v: v < 9, lambda v: tf.square(v, "inner"), [x])
    command = ("optimize", saved(tmp_path), "-o", tmp_path / "out.pb", "--fetch", y.name, "--watch")
    assert "inside the loop" in grapnel(*command, "inner", status=2).stderr
    assert "no tensor matches" in grapnel(*command, "nothing", status=2).stderr
    assert "missing )" in grapnel(*command, "(", status=2).stderr
    assert not (tmp_path / "out.pb").exists()
    done = grapnel(*command, "inner|Exit")
    assert "inside the loop" in done.stderr
    assert "while/Exit/probe:0" in done.stdout


def test_statistics_are_those_of_debug_numeric_summary(tmp_path):
    rng = np.random.RandomState(0)
    values = {
        "wide": rng.normal(1e6, 1, 1000),
        "bytes": rng.randint(0, 256, (7, 5)).astype(np.uint8),
        "flags": np.array([True, False, True]),
        "odd": np.array([9, np.nan, -np.inf, -0.0, np.inf, -1], np.float32),
        "only_nan": np.array([np.nan], np.float32),
        "empty": np.zeros((0, 2), np.int32),
    }
    constants = [tf.constant(value, name=name) for name, value in values.items()]
    tf.constant("text", name="text")
    stats = grapnel_json("inspect", saved(tmp_path), "--stats")["stats"]
    assert stats["text:0"] is None
    probes = [tf.raw_ops.DebugNumericSummary(input=c, tensor_name=c.name).name for c in constants]
    for constant, figures in zip(constants, run(current(), probes)[0], strict=True):
        expected = [figure if np.isfinite(figure) else None for figure in figures[1:12]]
        assert [stats[constant.name][key] for key in FIGURES] == pytest.approx(expected)


def test_statistics_of_a_tfdbg_dump(tmp_path):
    unset = tf.Variable([1.0], use_resource=False, name="unset")
    handle = tf.Variable([1.0], use_resource=True, name="handle")
    y = tf.negative(tf.constant([3.0, 1.0]), "scope/y")
    options = tf.RunOptions()
    for name in ("unset", "handle", "scope/y"):
        debug_utils.add_debug_tensor_watch(options, name, debug_urls=f"file://{tmp_path}/dump")
    with tf.Session(config=session_config()) as session:
        session.run([unset.initializer, handle.initializer, y], options=options)
    stats = grapnel_json("inspect", tmp_path / "dump", "--stats")["stats"]
    assert (stats["unset:0"], stats["handle:0"]) == (None, None)
    assert (stats["scope/y:0"]["min"], stats["scope/y:0"]["max"]) == (-3, -1)
    assert grapnel_json("inspect", tmp_path / "dump")["stats"] == stats


def test_lists_old_and_new_summaries(tmp_path):
    p, x = tf.placeholder(tf.bool, [], "p"), tf.placeholder(tf.float32, [2], "x")
    tf.cond(p, lambda: tf.summary.histogram("spread", x), lambda: "")
    tf.raw_ops.TensorSummary(
        tensor=x[0], description=json.dumps({"typeHint": "scalar"}), name="old"
    )
    metadata = tf.SummaryMetadata(summary_description="The loss.")
    metadata.plugin_data.plugin_name = "scalars"
    with control_flow_v2():
        writer = tf.raw_ops.SummaryWriter()

        def write():
            tf.raw_ops.WriteSummary(
                writer=writer,
                step=1,
                tensor=x,
                tag="loss",
                summary_metadata=metadata.SerializeToString(),
                name="new",
            )
            return x

        tf.cond(p, write, lambda: x)

    path = saved(tmp_path)
    spread, old, new = grapnel_json("inspect", path, "--summaries")["summaries"]
    assert (spread["tag"], spread["live"]) == ("cond/spread", "when 'p' is true")
    assert (old["tag"], old["type_hint"], old["live"]) == ("old", "scalar", "always")
    assert (new["tag"], new["type_hint"], new["description"]) == ("loss", "scalar", "The loss.")
    [fault] = grapnel_json("verify", path)["diagnostics"]
    assert (fault["code"], fault["nodes"]) == ("bad-summary", ["new"])
