"""The command line of transform_graph."""

import numpy as np
import pytest

from harness import Graph, grapnel, load_graph, mismatch, random_array, run, save_graph, tf

FEEDS = [{"input:0": random_array([1, 5, 5, 8])}]


@pytest.fixture
def source(tmp_path):
    with tf.device("/cpu:0"):
        raw = tf.placeholder(tf.float32, [None, 5, 5, 8], name="raw")
    x = tf.multiply(raw, 2.0, name="input")
    x = tf.nn.conv2d(x, tf.identity(random_array([3, 3, 8, 16])), 1, "SAME")
    scale, shift, mean, variance = (random_array([16], seed=i) + 1.5 for i in range(4))
    x = tf.nn.fused_batch_norm(x, scale, shift, mean, variance, is_training=False)[0]
    x = tf.check_numerics(tf.nn.relu(x) + tf.nn.relu(x), "x") + tf.sqrt(4.0)
    x = tf.cond(tf.reduce_sum(x) > 0, lambda: x + 1, lambda: x - 1)
    tf.identity(x, name="y")
    tf.tanh(x, name="unused")
    return save_graph(tf.get_default_graph().as_graph_def(), tmp_path / "in.pb")


def call(source, script, *flags, status=0):
    paths = [f"--in_graph={source}", f"--out_graph={source.with_name('out.pb')}"]
    ends = ["--inputs=input", "--outputs=y:0"]
    return grapnel("transform", *paths, *ends, f"--transforms={script}", *flags, status=status)


def transform(source, script, tolerance=1e-5):
    assert not call(source, script).stderr
    graph = load_graph(source.with_name("out.pb"))
    assert not mismatch(["y"], run(source, ["y:0"], FEEDS), run(graph, ["y:0"], FEEDS), tolerance)
    return Graph(graph)


def weights(graph):
    return max((tf.make_ndarray(n.attr["value"].tensor) for n in graph.find("Const")), key=np.size)


def test_the_usual_script(source):
    script = """
        strip_unused_nodes(type=float, shape="1,5,5,8") \\
        remove_nodes(op=Identity, op=CheckNumerics)
        fold_constants(ignore_errors=true) fold_batch_norms fold_old_batch_norms
        merge_duplicate_nodes sort_by_execution_order"""
    graph = transform(source, script)
    assert [node.name for node in graph.find("Placeholder")] == ["input"]
    assert [dim.size for dim in graph.node("input").attr["shape"].shape.dim] == [1, 5, 5, 8]
    assert not graph.find("Tanh", "CheckNumerics", "Sqrt", "FusedBatchNormV3")
    assert graph.ops["Relu"] == 1 and graph.ops["Identity"] == 3  # y, and the branches' pivots.


def test_only_what_is_asked_for_happens(source):
    graph = transform(source, "merge_duplicate_nodes")
    assert graph.ops["Relu"] == graph.ops["Tanh"] == graph.ops["Sqrt"] == 1
    assert graph.node("input").op == "Mul"
    assert transform(source, "fold_constants(exclude_op=Sqrt)").ops["Sqrt"] == 1


def test_attributes_devices_and_ops(source):
    script = "remove_attribute(attribute_name=dilations, op_name=Conv2D) remove_device"
    graph = transform(source, script + " rename_op(old_op_name=AddV2, new_op_name=Add)")
    assert "dilations" not in graph.find("Conv2D")[0].attr and not graph.node("raw").device
    assert graph.ops["Add"] and not graph.ops["AddV2"]
    graph = transform(source, script + " add_default_attributes")
    assert "dilations" in graph.find("Conv2D")[0].attr


def test_round_weights(source):
    rounded = weights(transform(source, "round_weights(num_steps=64)", tolerance=0.05))
    assert len(np.unique(rounded)) == 64
    assert np.abs(rounded - random_array([3, 3, 8, 16])).max() <= 1 / 64


def test_quantize_weights(source):
    graph = transform(source, "quantize_weights", tolerance=0.02)
    [node] = graph.find("Dequantize")
    [[restored]] = run(graph.graph_def, [f"{node.name}:0"])
    assert np.abs(restored - random_array([3, 3, 8, 16])).max() <= 1.001 / 255
    assert not transform(source, "quantize_weights(minimum_size=2000)").find("Dequantize")


def test_text_output(source):
    call(source, "remove_device", "--output_as_text=true")
    assert source.with_name("out.pb").read_text().startswith("node {")


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("remove_device quantize_nodes", "quantize_nodes"),
        ("round_weights(steps=3)", "steps"),
        ("round_weights(num_steps=0)", "num_steps"),
        ("remove_nodes", "'op'"),
        ("remove_nodes(op=", "expected"),
        ("strip_unused_nodes(type=int32)", "float32"),
    ],
)
def test_mistakes_are_named(source, script, named):
    assert named in call(source, script, status=2).stderr
    assert not source.with_name("out.pb").exists()
