"""Inferred shapes, against TensorFlow's own inference and against the tensors of real runs."""

import re

import numpy as np
import pytest

from fuzz.builder import RUNS
from fuzz.program import combine, generate
from harness import check, control_flow_v2, find_cases, load_graph, optimize, tf
from harness.runtime import as_written, session_config
from harness.shapes import (
    REQUIRED_PRECISION,
    Tally,
    against_case_runs,
    against_inference,
    against_runs,
    inferred,
    without_annotations,
)

CASES = {case.name: case for case in find_cases() if case.spec["runs"]}


def test_is_as_precise_as_tensorflow_on_the_test_graphs():
    total = Tally()
    for case in CASES.values():
        graph = without_annotations(load_graph(case.path))
        for tally in against_inference(graph, inferred(graph)):
            total += tally
    assert not total.faults
    assert total.total > 5000
    assert total.as_precise >= REQUIRED_PRECISION


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("pitfalls")])
def test_agrees_with_real_runs(name):
    observed = against_case_runs(CASES[name])
    assert observed.shapes > 0
    assert not observed.faults


def test_the_comparisons_notice_a_wrong_shape_and_a_wrong_value():
    x = tf.placeholder(tf.float32, [None, 3], name="x")
    size = tf.shape(tf.nn.relu(x, name="y"), name="size")
    graph = tf.get_default_graph().as_graph_def()
    ours = inferred(graph)
    ours["shapes"]["y:0"], ours["values"]["size:0"] = [-1, 4], [None, 4]
    assert len(against_inference(graph, ours)[0].faults) == 1
    with tf.Session(config=session_config()) as session:
        observed = against_runs(session, ours, [size.name], [{x.name: np.zeros([2, 3])}])
    assert len(observed.faults) == 2


@pytest.mark.parametrize(
    "name",
    [
        "control_flow/convlstm_train",
        "control_flow/convlstm_train_dropout",
        "functions/keras_convlstm",
    ],
)
def test_knows_every_rank_in_a_convlstm(name):
    ours = inferred(load_graph(CASES[name].path))
    graphs = [ours["shapes"], *ours["function_shapes"].values()]
    unknown = [name for shapes in graphs for name, dims in shapes.items() if dims is None]
    # A gradient's Sum drops the batch axis only if it has size 1, until a Reshape puts it back.
    assert [name for name in unknown if not re.search(r"_grad/(Sum|Sum_1|Neg):0$", name)] == []


def assert_sound(fetch, runs):
    """Of the default graph. Returns what Grapnel infers."""
    graph = tf.get_default_graph().as_graph_def()
    ours = inferred(graph)
    assert not against_inference(graph, ours)[0].faults
    with tf.Graph().as_default(), tf.Session(config=session_config()) as session:
        tf.import_graph_def(graph, name="")
        observed = against_runs(session, ours, [tensor.name for tensor in fetch], runs)
    assert not observed.faults
    return ours["shapes"]


@pytest.mark.parametrize("functional", [False, True])
def test_follows_the_gradient_of_nested_loops_with_arrays(functional):
    x = tf.placeholder(tf.float32, [None, None, 3], name="x")
    with control_flow_v2(functional):
        y = tf.map_fn(lambda rows: tf.scan(lambda a, b: tf.tanh(a * b + 1), rows), x)
        (gradient,) = tf.gradients(y, x)
    runs = [{x.name: np.ones([2, 4, 3])}, {x.name: np.ones([1, 2, 3])}]
    shapes = assert_sound([y, gradient], runs)
    assert shapes[y.name] == shapes[gradient.name] == [-1, -1, 3]


def test_a_loop_of_no_trips_keeps_its_first_shape():
    trips = tf.placeholder(tf.int32, [], name="trips")
    _, y = tf.while_loop(
        lambda i, _: i < trips,
        lambda i, _: (i + 1, tf.ones([4, 3])),
        [0, tf.ones([2, 3])],
        [tf.TensorShape([]), tf.TensorShape(None)],
    )
    assert assert_sound([tf.shape(y)], [{trips.name: 0}, {trips.name: 2}])[y.name] == [-1, 3]


def old_case(branches, default):
    """As TensorFlow 1.1 built tf.case."""
    none = tf.constant(True)
    taken = []
    for predicate, _ in branches:
        taken.append(none & predicate)
        none &= ~predicate
    result = tf.cond(none, default, lambda: tf.constant(0.0))
    for predicate, (_, branch) in reversed(list(zip(taken, branches, strict=True))):
        result = tf.cond(predicate, branch, lambda result=result: result)
    return result


def imported_shape(graph, name):
    with tf.Graph().as_default():
        return tf.import_graph_def(graph, return_elements=[name], name="")[0].shape


def test_tensorflow_infers_the_shape_of_the_old_case_once_it_is_optimized():
    case = CASES["control_flow/legacy_case"]
    assert imported_shape(load_graph(case.path), "y:0").rank is None
    assert imported_shape(optimize(case.path, case.flags()).graph_def, "y:0") == [2, 6, 8, 3]


@pytest.mark.parametrize("count", [1, 2, 12])
def test_the_default_branch_runs_only_when_no_predicate_holds(count):
    x, k = tf.placeholder(tf.float32, [2, 3]), tf.placeholder(tf.int32, [])
    counter = tf.Variable(0.0)
    branches = [(tf.equal(k, i), lambda i=i: x * (i + 2)) for i in range(count)]
    y = tf.identity(old_case(branches, lambda: x + tf.assign_add(counter, 1.0)), name="y")
    result = check(y, feeds=[{k: i} for i in (0, -1, count - 1, -1)], init=counter.initializer)
    assert "case-dummies" in result.passes()
    assert imported_shape(result.graph_def, "y:0") == [2, 3]


def check_random_graphs(seeds):
    program = combine([generate(seed) for seed in seeds])
    ours = inferred(program.graph, program.feeds)
    runs = [{name: values[run] for name, values in program.feeds.items()} for run in range(RUNS)]
    with tf.Graph().as_default(), tf.Session(config=session_config()) as session:
        tf.import_graph_def(as_written(program.graph, respell=True), name="")
        session.run(program.init)
        return against_runs(session, ours, list(program.fetch), runs)


@pytest.mark.eager
def test_agrees_with_runs_of_random_graphs():
    observed = check_random_graphs(range(60))
    assert observed.shapes > 1000
    assert not observed.faults


def test_optimizing_keeps_apart_lists_that_start_out_equal():
    x = tf.placeholder(tf.float32, [3, 4, 5])
    with control_flow_v2():
        y = tf.map_fn(
            lambda m: (m * 2, tf.reduce_sum(m, 0)), x, (tf.float32, tf.float32), infer_shape=False
        )
    shapes = inferred(check(y).graph_def)["shapes"]
    assert [shapes[tensor.name] for tensor in y] == [[3, 4, 5], [3, 5]]
