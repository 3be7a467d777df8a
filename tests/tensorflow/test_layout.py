"""The layout pass on whole graphs: loops, containers, functions, the interface and the report."""

import numpy as np
import pytest
import tensorflow as tf2

from harness import check, control_flow_v2, find_cases, mismatch, optimize, random_array, run, tf

TO_FIRST, TO_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def image(name="x", shape=(None, 6, 10, 3)):
    return tf.placeholder(tf.float32, shape, name)


def conv(x, **options):
    weights = random_array([3, 3, 3, 3], np.float32, 0) / 5
    return tf.nn.conv2d(x, weights, 1, "SAME", **options)


def to_nchw(fetch, flags="", **options):
    result = check(fetch, f"--layout nchw {flags}", stable=True, **options)
    assert {node.attr["data_format"].s[:2] for node in result.convolutions} == {b"NC"}
    return result


def recurrence(frames):
    """Returns every state of a convolutional recurrence over the frames."""
    inputs = tf.TensorArray(tf.float32, 4).unstack(frames)
    bias = tf.placeholder(tf.float32, [3])

    def step(i, state, states):
        state = tf.tanh(conv(inputs.read(i) + state) + bias)
        return i + 1, state, states.write(i, state)

    start = (0, tf.zeros_like(frames[0]), tf.TensorArray(tf.float32, 4))
    return tf.while_loop(lambda i, *_: i < 4, step, start)[2].stack()


@pytest.mark.parametrize("functional", [False, True], ids=["v1", "While"])
def test_a_sequence_and_its_gradient_are_transposed_outside_the_loops(functional):
    frames = image(shape=[4, None, 6, 10, 3])
    with control_flow_v2(functional):
        states = recurrence(frames)
        (gradient,) = tf.gradients(tf.reduce_sum(states * states), frames)
    result = to_nchw([states, gradient], respell=True)
    assert result.loop_ops["Transpose"] == 0
    assert result.ops["Transpose"] == 3
    assert bool(result.find("While", "StatelessWhile")) == functional


def test_a_while_that_was_not_to_be_lowered_still_runs_on_a_cpu():
    with control_flow_v2():
        y = tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, conv(h)), (0, image()))[1]
    graph = y.graph.as_graph_def()
    for node in graph.node:
        if "_lower_using_switch_merge" in node.attr:
            node.attr["_lower_using_switch_merge"].b = False
    (loop,) = to_nchw(y, graph=graph).find("While", "StatelessWhile")
    shapes = [[d.size for d in shape.dim] for shape in loop.attr["output_shapes"].list.shape]
    assert [-1, 3, 6, 10] in shapes


def test_an_invariant_that_both_layouts_read_is_converted_outside_the_loop():
    x = image()

    def step(i, state, total):
        return i + 1, conv(state * x), total + tf.nn.softmax(x)

    results = tf.while_loop(lambda i, *_: i < 3, step, (0, x, x))
    assert to_nchw(results[1:], "--passes prune,layout").loop_ops["Transpose"] == 0


def test_branches_of_a_case_share_one_layout():
    x, index = image(), tf.placeholder(tf.int32, [])
    with control_flow_v2():
        y = conv(tf.switch_case(index, [lambda: conv(x), lambda: -x, lambda: x * x]))
    result = to_nchw(y, feeds=[{index: i} for i in range(3)])
    assert result.ops["Transpose"] == 2


def test_a_function_is_specialized_only_for_callers_that_differ():
    @tf2.function(experimental_attributes={"_noinline": True})
    def activation(x):
        return tf.tanh(x) * x

    x = image()
    y = conv(activation(conv(activation(conv(x)))))
    both = to_nchw([y, activation(x)])
    assert (both.ops["Tanh"], both.ops["Transpose"]) == (2, 2)
    one = to_nchw(y)
    assert (one.ops["Tanh"], one.ops["Transpose"]) == (1, 2)


def test_a_swappable_function_keeps_its_signature():
    @tf2.function(experimental_attributes={"api_implements": "layer"})
    def layer(x):
        return conv(x)

    (function,) = to_nchw(conv(layer(conv(image())))).functions.values()
    assert [node.op for node in function.node_def].count("Transpose") == 2


def test_transposes_cancel_across_other_ops_without_any_convolution():
    y = tf.transpose(tf.nn.relu(tf.transpose(image(), TO_FIRST))[:, :2], TO_LAST)
    assert check(y, stable=True, tolerance=0).ops["Transpose"] == 0


def test_a_transpose_of_batch_and_time_absorbs_the_change_of_layout():
    frames = tf.transpose(image(shape=[2, 4, 6, 10, 3]), [1, 0, 2, 3, 4])
    y = tf.reduce_mean(conv(tf.reshape(frames, [8, 6, 10, 3])), [1, 2])
    assert to_nchw(y).ops["Transpose"] == 1


@pytest.mark.parametrize("passes", ["", "--passes prune,layout"])
def test_frames_of_unknown_size_stay_converted_between_layers(passes):
    y = x = image(shape=[None, None, None, None, 3])
    for _ in range(2):
        frames = conv(tf.reshape(y, tf.concat([[-1], tf.shape(y)[2:4], [3]], 0)))
        sizes = tf.shape(frames)
        y = tf.cumsum(tf.reshape(frames, [-1, tf.shape(x)[1], sizes[1], sizes[2], 3]), axis=1)
    feeds = {x: random_array([2, 4, 6, 10, 3], np.float32, 0)}
    assert to_nchw(y, passes, feeds=feeds).ops["Transpose"] == 2


def test_a_reshape_that_swaps_two_unknown_sizes_is_a_boundary():
    x = image(shape=[2, None, None, 3])
    y = conv(x)
    y = conv(tf.reshape(y, [2, tf.shape(y)[2], tf.shape(y)[1], 3]))
    assert to_nchw(y, feeds={x: random_array([2, 6, 10, 3], np.float32, 0)}).ops["Transpose"] == 4


@pytest.mark.parametrize("shape", [(None, 6, 10, 1), (None, None, None, 1), (None, 1, 1, 1)])
def test_moving_an_axis_of_size_one_takes_no_transpose(shape):
    y = tf.nn.conv2d(image(shape=shape), random_array([3, 3, 1, 1], np.float32, 0), 1, "SAME")
    assert to_nchw(y).ops["Transpose"] == 0


def test_one_dimensional_convolutions_stay_converted_between_layers():
    y = image(shape=[None, 9, 3])
    for seed in range(3):
        y = tf.nn.conv1d(y, random_array([2, 3, 3], np.float32, seed), 1, "SAME")
        y = tf.nn.relu(tf.nn.bias_add(y, [1.0, 2.0, 3.0]))
    assert to_nchw(y).ops["Transpose"] == 2


@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_a_dilated_convolution_of_unknown_size_settles(spatial):
    x = image(shape=[None] * (1 + spatial) + [3])
    y = tf2.nn.convolution(x, random_array([2] * spatial + [3, 4]), padding="SAME", dilations=2)
    feeds = {x: random_array([2, *[5, 4, 3][:spatial], 3])}
    assert to_nchw(tf.nn.bias_add(y, random_array([4])), feeds=feeds).ops["Transpose"] == 2


def test_no_transpose_is_of_a_quantized_type():
    levels = tf.cast(tf.cast(tf.sigmoid(conv(image())) > 0.5, tf.uint8), tf.quint8)
    transposes = to_nchw(tf.dequantize(levels[:, :2], 0.0, 1.0)).find("Transpose")
    assert tf.quint8 not in [tf.as_dtype(node.attr["T"].type) for node in transposes]


def test_fetched_and_fed_inner_tensors_keep_their_order():
    fed = tf.nn.relu(conv(image(shape=[2, 6, 10, 3])))
    ones = [1.0] * 3
    y, mean, _ = tf.nn.fused_batch_norm(conv(fed), ones, ones)
    halves = tf.split(conv(y), 2, 2)
    feeds = {fed: random_array([2, 6, 10, 3], np.float32, 1)}
    to_nchw([y, mean, halves[1], conv(halves[0])], feeds=feeds)


def test_the_gradient_of_a_frozen_batch_norm_stays_channels_last():
    x, ones = image(), [1.0] * 3
    y, _, _ = tf.nn.fused_batch_norm(conv(x), ones, ones, ones, ones, is_training=False)
    result = to_nchw(tf.gradients(y, x, y), "--passes prune,layout")
    (gradient,) = result.find("FusedBatchNormGradV3")
    assert gradient.attr["data_format"].s == b"NHWC"


def test_a_seeded_random_mask_keeps_its_values():
    y = conv(tf.nn.dropout(conv(image()), rate=0.5, seed=3))
    assert any("seeded" in e["reason"] for e in to_nchw(y).report["layout"]["transposes"])


def test_the_report_says_what_forces_each_transpose_and_what_stayed():
    x = image(shape=[2, 6, 10, 3])
    y = tf.while_loop(lambda i, _: i < 2, lambda i, h: (i + 1, tf.nn.lrn(conv(h))), (0, x))[1]
    with tf.device("/cpu:0"):
        y = conv(y, name="pinned")
    result = check(y, "--layout nchw")
    layout = result.report["layout"]
    assert [(e["node"], e["reason"]) for e in layout["unconverted"]] == [
        ("pinned", "it is pinned to a CPU")
    ]
    assert {e["node"] for e in layout["transposes"]} == {n.name for n in result.find("Transpose")}
    assert {(e["bytes"], e["loop"]) for e in layout["transposes"]} == {
        (1440, "while/while_context")
    }
    assert any("(LRN) needs channels last" in e["reason"] for e in layout["transposes"])


def test_io_layout_changes_images_and_nothing_else():
    x, scale = image(), image("scale", [])
    features = conv(x * scale)
    fetch = [tf.nn.softmax(features).name, tf.identity(features).name]
    fetch.append(tf.reduce_mean(features, [1, 2]).name)
    graph = x.graph.as_graph_def()
    flags = ["--layout=nchw", "--io-layout=nchw", "--fetch", ",".join(fetch)]
    result = optimize(graph, flags)
    changed = {e["tensor"]: e["after"] for e in result.report["layout"]["interface"]}
    assert changed == {name: [-1, 3, 6, 10] for name in ["x:0", *fetch[:2]]}
    assert optimize(result.graph_def, flags).content == result.content

    value = random_array([2, 6, 10, 3], np.float32, 0)
    ((*images, mean),) = run(graph, fetch, [{"x:0": value, "scale:0": 2}])
    actual = run(result.graph_def, fetch, [{"x:0": value.transpose(TO_FIRST), "scale:0": 2}])
    assert not mismatch(fetch, [[*(y.transpose(TO_FIRST) for y in images), mean]], actual)
    assert result.ops["Transpose"] == 2  # Around the Softmax.


def test_io_layout_settles_on_an_output_of_one_element():
    y = tf.reduce_mean(conv(image(shape=[1, 6, 10, 3])), keepdims=True)
    flags = ["--layout=nhwc", "--io-layout=nchw", "--fetch", y.name]
    result = optimize(y.graph.as_graph_def(), flags)
    assert optimize(result.graph_def, flags).content == result.content


def test_io_layout_reorders_an_output_once_although_its_readers_disagree():
    y = conv(image(shape=[2, 6, 10, 3]))
    pooled = tf.nn.avg_pool(tf.transpose(y, TO_FIRST), 2, 1, "SAME")
    flags = ["--io-layout=nchw", "--fetch", f"{y.name},{pooled.name}"]
    changes = optimize(y.graph.as_graph_def(), flags).report["layout"]["interface"]
    assert [e["after"] for e in changes if e["tensor"] == y.name] == [[2, 3, 6, 10]]


@pytest.mark.parametrize(
    ("name", "flags", "transposes"),
    [
        ("channels_first_generator", "--layout nhwc", 0),
        ("transpose_sandwiches", "--layout nhwc", 2),
        ("residual_train", "--layout nchw", 1),
        ("residual_train", "--layout nchw --io-layout nchw", 0),
    ],
)
def test_transposes_left(name, flags, transposes):
    (case,) = [case for case in find_cases() if case.name == f"layout/{name}"]
    assert optimize(case.path, [*case.flags(), *flags.split()]).ops["Transpose"] == transposes
