"""Functions that TensorFlow differentiates only after Grapnel has optimized them."""

import pytest
import tensorflow as tf2
from tensorflow.python.framework.function import Defun

from harness import check, control_flow_v2, mismatch, optimize, random_array, tf


def test_a_symbolic_gradient_sees_stopped_and_custom_gradients():
    @Defun(tf.float32, tf.float32)
    def triple(x, gradient):
        return gradient * 3

    @Defun(tf.float32, grad_func=triple)
    def inner(x):
        return tf.tanh(x)

    @Defun(tf.float32)
    def outer(x):
        return inner(x) * tf.stop_gradient(x)

    x = tf.placeholder(tf.float32, [3])
    y = outer(x)
    assert check([y, *tf.gradients(y, x)], stable=True).ops["SymbolicGradient"] == 1


def test_a_symbolic_gradient_meets_no_op_that_it_has_no_gradient_for():
    @Defun(tf.float32)
    def leaky_relu(x):
        return tf.maximum(x, 0.2 * x)

    x = tf.placeholder(tf.float32, [8])
    assert check(tf.gradients(leaky_relu(x), x)).ops["LeakyRelu"] == 0


def conv(x, w):
    return tf.nn.conv2d(x, w, 1, "SAME")


def recurrence(x, w):
    def step(state, row):
        return tf.tanh(state * tf.stop_gradient(state) + conv(row[None], tf.sin(w))[0])

    return tf.scan(step, x)


def nested_loops(x, w):
    w = w.read_value()  # TensorFlow cannot differentiate a read this deep in a loaded function.

    def inner(i, a):
        return i + 1, tf.cond(i > 0, lambda: tf.tanh(conv(a, w * w)), lambda: a * x)

    def outer(i, a, unused):
        return i + 1, tf.while_loop(lambda j, _: j <= i, inner, [0, a])[1], -unused

    return tf.while_loop(lambda i, *_: i < 2, outer, [0, x, x])[1]


def called_loop(x, w):
    layer = tf.function(lambda a: recurrence(a, w), autograph=False)
    return layer(conv(x, w))


def called_branches(x, w):
    @tf.function(autograph=False)
    def layer(a):
        return tf.cond(tf.reduce_sum(a) > 0, lambda: conv(a, w), lambda: -conv(a, w))

    return layer(conv(x, w))


def custom_gradient(x, w):
    @tf.custom_gradient
    def gate(a):
        return tf.tanh(a), lambda gradient: gradient * [1.0, 2.0, 3.0]

    return conv(gate(conv(x, w)), w)


@pytest.mark.eager
@pytest.mark.parametrize("layout", ["keep", "nchw"])
@pytest.mark.parametrize(
    "model", [recurrence, nested_loops, called_loop, called_branches, custom_gradient]
)
def test_a_saved_model_trains_as_before(model, layout, tmp_path):
    x = tf.constant(random_array([2, 3, 3, 3]))
    module = tf2.Module()
    module.w = tf2.Variable(random_array([2, 2, 3, 3], seed=1))
    module.call = tf.function(
        lambda x: model(x, module.w), [tf.TensorSpec(x.shape)], autograph=False
    )
    with control_flow_v2():
        tf2.saved_model.save(module, str(tmp_path / "in"))

    def value_and_gradients(folder):
        loaded = tf2.saved_model.load(str(folder))
        with tf.GradientTape() as tape, control_flow_v2():
            tape.watch(x)
            y = loaded.call(x)
        return [[y, *tape.gradient(y, [x, loaded.w])]]

    expected = value_and_gradients(tmp_path / "in")
    result = optimize(tmp_path / "in", f"--layout {layout}", output=tmp_path / "out")
    assert bool(result.channels_first) == (layout == "nchw")
    assert not mismatch(["y", "dx", "dw"], expected, value_and_gradients(tmp_path / "out"))
