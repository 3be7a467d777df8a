"""The harness itself: a comparison that cannot fail would make every other test worthless."""

import numpy as np
import pytest

from harness import Graph, control_flow_v2, mismatch, random_array, run, tf
from harness.respell import runnable_on_cpu
from harness.values import difference

f32 = np.float32


@pytest.mark.parametrize(
    ("wanted", "got"),
    [
        (f32([1, 2]), f32([1, 2.001])),
        (f32([1, 2]), f32([[1, 2]])),
        (f32([1, 2]), np.float64([1, 2])),
        (f32([np.nan]), f32([0])),
        (f32([0]), f32([np.nan])),
        (f32([np.inf]), f32([-np.inf])),
        (f32([np.inf, 1]), f32([np.inf, 2])),
        (np.int64(2**60), np.int64(2**60 + 1)),
        (b"a", b"ab"),
    ],
)
def test_sees_a_difference(wanted, got):
    assert difference(wanted, got)
    assert difference(wanted, wanted) is None


def test_tolerance_follows_the_largest_magnitude():
    assert difference(f32([1000, 0]), f32([1000, 0.01])) is None
    assert difference(f32([1000, 0]), f32([1000, 0.01]), tolerance=0)
    assert difference(f32(0.0), f32(-0.0), tolerance=0)


@pytest.mark.parametrize("functional", [False, True])
def test_counts_the_ops_in_loops(default_graph, functional):
    x = tf.placeholder(tf.float32, [])
    with control_flow_v2(functional):
        tf.exp(tf.while_loop(lambda v: v < 9, lambda v: [tf.exp(v)], [tf.exp(x)]))
    graph = Graph(default_graph.as_graph_def())
    assert (graph.ops["Exp"], graph.loop_ops["Exp"]) == (3, 1)


def channels_first_step(x):
    rank = len(x.shape)
    layout = "NCHW" if rank == 4 else "NCDHW"
    w = tf.constant(random_array([2] * (rank - 2) + [3, 4]))
    window = [1, 1, 1, 2, 1][:rank]
    y = (tf.nn.conv2d if rank == 4 else tf.nn.conv3d)(x, w, window, "SAME", data_format=layout)
    y, mean, _ = tf.nn.fused_batch_norm(y, [1.0, 2, 3, 4], [0.0] * 4, data_format=layout)
    y = (tf.nn.avg_pool if rank == 4 else tf.nn.avg_pool3d)(y, window, window, "VALID", layout)
    return [y, mean, *tf.gradients(y * y * y, [x, w])]


@pytest.mark.parametrize("shape", [[2, 3, 5, 8], [2, 3, 5, 8, 6]])
@pytest.mark.parametrize("in_function", [False, True])
def test_respelled_ops_match_the_channels_first_kernels(default_graph, shape, in_function):
    step = tf.function(channels_first_step, autograph=False) if in_function else channels_first_step
    fetch = [t.name for t in step(tf.placeholder(tf.float32, shape, "x"))]
    graph, runs = default_graph.as_graph_def(), [{"x:0": random_array(shape)}]
    assert len(Graph(runnable_on_cpu(graph)).channels_first) == 7
    assert not Graph(runnable_on_cpu(graph, respell_all=True)).channels_first
    assert mismatch(fetch, run(graph, fetch, runs), run(graph, fetch, runs, respell=True)) is None


def test_respells_an_op_without_a_kernel_inside_a_loop(default_graph):
    x = random_array([1, 4, 2, 3])

    def body(i, _):
        return i + 1, tf.depth_to_space(tf.constant(x), 2, data_format="NCHW")

    y = tf.while_loop(lambda i, _: i < 2, body, [0, tf.zeros([1, 1, 4, 6])])[1]
    [[got]] = run(default_graph.as_graph_def(), [y.name])
    assert np.array_equal(got, x.reshape(2, 2, 2, 3).transpose(2, 0, 3, 1).reshape(1, 1, 4, 6))
