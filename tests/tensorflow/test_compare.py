"""compare, and optimize --compare. Each call starts TensorFlow anew, so each checks many things."""

import sys

import numpy as np
import pytest

from harness import TESTDATA, grapnel, grapnel_json, random_array, save_graph, tf

PYTHON = f"--python={sys.executable}"
LOOP = TESTDATA / "control_flow/conv_loop/graph.pbtxt"


def model(path, is_changed):
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None, 3], name="x")
        gain = tf.placeholder(tf.float32, [], name="gain")
        training = tf.placeholder_with_default(False, [], name="training")
        tf.identity(x * gain + tf.cast(training, tf.float32) * is_changed, name="switched")
        tf.identity(x + tf.random.uniform([3]) + tf.Variable(tf.ones([3])), name="stateful")
        tf.identity(x * (1 + 1e-6 * is_changed), name="close")
        tf.identity(x + (np.nan if is_changed else 0), name="nan")
        tf.identity(x[:, is_changed:], name="reshaped")
        tf.identity(x, name="renamed" if is_changed else "lost")
    return save_graph(graph.as_graph_def(), path)


def test_finds_each_kind_of_difference(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.full([1, 3], 2, np.float32))
    a, b = model(tmp_path / "a.pb", 0), model(tmp_path / "b.pbtxt", 1)
    flags = ["--fetch=switched,stateful,close,nan,reshaped,lost", "--set=gain=1.5", PYTHON]
    found = grapnel_json("compare", a, b, "--inputs", tmp_path / "in.npz", *flags, status=1)
    outputs = {(o["name"][:-2], o["run"]): o for o in found["outputs"]}
    agreeing = {name for (name, run), o in outputs.items() if o["agrees"] and "false" in run}
    assert agreeing == {"switched", "stateful", "close"}
    switched = outputs["switched", "training=true"]
    assert (switched["agrees"], switched["max_error"], switched["relative_error"]) == (0, 1, 0.25)


def test_optimize_compares_across_layouts_and_freezing(tmp_path):
    with tf.Session() as session:
        x = tf.placeholder(tf.float32, [1, 4, 6, 3], name="x")
        w = tf.Variable(random_array([3, 3, 3, 8]))
        y = tf.nn.depth_to_space(tf.nn.conv2d(x, w, 1, "SAME"), 2)
        session.run(w.initializer)
        tf.saved_model.simple_save(session, str(tmp_path / "saved"), {"x": x}, {"y": y})
    flags = ["--freeze", "--layout=nchw", "--io-layout=nchw", "--compare", "--time", PYTHON]
    done = grapnel("optimize", tmp_path / "saved", "-o", tmp_path / "out.pb", *flags)
    assert "The outputs agree. Latency" in done.stdout and (tmp_path / "out.pb").exists()


def test_optimize_writes_nothing_if_the_outputs_differ(tmp_path):
    x = tf.placeholder(tf.float32, [64, 16], name="x")
    tf.multiply(tf.matmul(x, random_array([16, 16])), random_array([16], seed=1), name="y")
    source = save_graph(tf.get_default_graph().as_graph_def(), tmp_path / "in.pb")
    flags = ["--compare", "--tolerance=0", PYTHON]
    assert (
        "DIFFERS" in grapnel("optimize", source, "-o", tmp_path / "o.pb", *flags, status=1).stdout
    )
    assert not (tmp_path / "o.pb").exists()


@pytest.mark.parametrize("python", ["absent", "bare"])
def test_says_how_to_install_tensorflow(python, tmp_path):
    (tmp_path / "bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    (tmp_path / "bare").chmod(0o755)
    done = grapnel("compare", LOOP, LOOP, "--python", tmp_path / python, status=2)
    assert "pip install tensorflow" in done.stderr
