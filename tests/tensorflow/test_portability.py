"""Other readers than TensorFlow load an optimized graph and give the original's results."""

import cv2
import keras
import numpy as np
import pytest
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from harness import check, mismatch, random_array, run, save_graph, tf

SHAPE = [1, 32, 32, 3]


def frozen(model):
    """The graph of a Keras 3 model from "x" to "Identity", with batch norms that do something."""
    for seed, variable in enumerate(model.weights):
        if len(variable.shape) == 1:
            low = 1.5 if variable.name in ("moving_variance", "gamma") else 0
            variable.assign(random_array(variable.shape, seed=seed) * 0.4 + low)
    function = tf.function(lambda x: model(x, training=False))
    traced = function.get_concrete_function(tf.TensorSpec(SHAPE, name="x"))
    return convert_variables_to_constants_v2(traced).graph.as_graph_def()


def small_network():
    keras.utils.set_random_seed(0)
    layers = keras.layers

    def block(x, layer):
        return layers.ReLU(6)(layers.BatchNormalization()(layer(x)))

    image = keras.Input(SHAPE[1:])
    x = layers.ZeroPadding2D(((0, 1), (0, 1)))(layers.Rescaling(0.7)(image))
    x = block(x, layers.Conv2D(8, 3, strides=2))
    y = block(x, layers.DepthwiseConv2D(3, padding="same", use_bias=False))
    y = layers.BatchNormalization()(layers.Conv2D(8, 1)(y))
    x = layers.MaxPooling2D()(layers.Concatenate()([x + y, x]))
    x = layers.Flatten()(layers.AveragePooling2D(4)(x))
    return keras.Model(image, layers.Dense(5, activation="softmax")(x))


def opencv(path, x):
    network = cv2.dnn.readNetFromTensorflow(str(path))
    network.setInput(np.ascontiguousarray(x.transpose(0, 3, 1, 2)))
    return network.forward()


def tflite(path, x):
    converter = tf.lite.TFLiteConverter.from_frozen_graph(str(path), ["x"], ["Identity"])
    interpreter = tf.lite.Interpreter(model_content=converter.convert())
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


@pytest.mark.eager
@pytest.mark.parametrize("reader", [opencv, tflite])
def test_other_readers(reader, tmp_path):
    graph, x = frozen(small_network()), random_array(SHAPE)
    result = check("Identity:0", graph=graph)
    assert result.ops["Mul"] + result.ops["Pad"] == 0
    got = reader(save_graph(result.graph_def, tmp_path / "optimized.pb"), x)
    assert mismatch(["y"], run(graph, ["Identity:0"], [{"x:0": x}]), [[got]]) is None


@pytest.mark.eager
def test_a_keras_3_mobilenet_loses_all_its_batch_norms():
    keras.utils.set_random_seed(0)
    model = keras.applications.MobileNetV2(SHAPE[1:], alpha=0.35, include_top=False, weights=None)
    graph = frozen(model)
    assert sum(node.op == "Rsqrt" for node in graph.node) == 52
    ops = check("Identity:0", graph=graph).ops
    assert ops["BiasAdd"] + ops["AddV2"] == 52 + 10  # The residual sums are the ten.
    assert ops["Mul"] + ops["Sub"] + ops["Rsqrt"] + ops["Pad"] == 0
