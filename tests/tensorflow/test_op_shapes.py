"""The shape functions of the neural network, state and input ops, on shapes whose axes differ.

Each is held against TensorFlow's inference, and against the tensors that its kernel really makes.
"""

import itertools

import numpy as np
import pytest

from harness import control_flow_v2, tf
from harness.runtime import session_config
from harness.shapes import against_inference, against_runs, inferred

raw = tf.raw_ops


def ones(*dims, dtype=tf.float32):
    """A tensor of which inference knows the shape and no value."""
    return tf.placeholder_with_default(tf.ones(dims, dtype), dims)


def text(value):
    return tf.placeholder_with_default(value, np.shape(value))


def with_gradients(y, *inputs):
    return [y, tf.gradients(y, inputs)]


def convolutions():
    x, w, v, k = ones(2, 11, 14, 3), ones(3, 2, 3, 5), ones(2, 7, 9, 8, 3), ones(2, 3, 1, 3, 4)
    for padding, (stride, rate) in itertools.product(["SAME", "VALID"], [(1, 1), (3, 1), (1, 2)]):
        yield with_gradients(tf.nn.conv2d(x, w, [stride, 1], padding, dilations=rate), x, w)
        yield with_gradients(tf.nn.depthwise_conv2d(x, w, [1, stride, stride, 1], padding), x, w)
        yield with_gradients(tf.nn.conv3d(v, k, [1, stride, 1, 2, 1], padding), v, k)
        strides, rates = [1, stride, 2, 1], [1, rate, 1, 1]
        yield with_gradients(tf.nn.dilation2d(x, w[..., 0], strides, rates, padding), x)
        yield tf.extract_image_patches(x, [1, 3, 2, 1], strides, rates, padding)
        yield tf.extract_volume_patches(v, [1, 2, 3, 1, 1], [1, stride, 1, 2, 1], padding)
    yield tf.nn.conv2d(x, w, 2, [[0, 0], [1, 2], [3, 0], [0, 0]])
    yield tf.nn.conv2d(ones(2, 3, 11, 14), np.ones([3, 2, 3, 5]), 2, "VALID", data_format="NCHW")
    same = {"strides": [1, 1, 1, 1], "padding": "SAME"}
    gradient = ones(2, 11, 14, 5)
    yield raw.Conv2DBackpropInput(input_sizes=[11, 14], filter=w, out_backprop=gradient, **same)
    padded = {"paddings": [[0, 0], [1, 2], [2, 0], [0, 0]], "mode": "REFLECT", "filter": w, **same}
    yield raw.FusedPadConv2D(input=x, **padded)
    yield raw.FusedResizeAndPadConv2D(input=x, size=[6, 9], **padded)


def pooling():
    x, v = ones(2, 11, 14, 6), ones(2, 7, 9, 8, 3)
    for padding in ["SAME", "VALID"]:
        window = [1, 3, 2, 1], [1, 2, 3, 1], padding
        for pool in (tf.nn.max_pool, tf.nn.avg_pool):
            yield with_gradients(pool(x, *window), x)
        for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d):
            yield with_gradients(pool(v, [1, 2, 3, 1, 1], [1, 2, 1, 3, 1], padding), v)
        yield with_gradients(tf.nn.max_pool_with_argmax(x, *window)[0], x)
        yield raw.MaxPoolV2(input=x, ksize=window[0], strides=window[1], padding=padding)
    yield tf.nn.max_pool(ones(2, 6, 11, 14), [1, 1, 3, 2], [1, 1, 2, 3], "VALID", "NCHW")


def normalization():
    x, scale = ones(2, 5, 7, 3), ones(3)
    yield with_gradients(tf.nn.bias_add(x, scale), scale)
    yield with_gradients(tf.nn.bias_add(ones(2, 3, 5, 7), scale, "NCHW"), scale)
    yield with_gradients(tf.nn.lrn(x), x)
    yield tf.nn.fused_batch_norm(x, scale, scale)
    yield tf.nn.fused_batch_norm(x, scale, scale, scale, scale, is_training=False)
    yield tf.nn.softmax(x), tf.nn.log_softmax(x), tf.nn.l2_loss(x)


def losses():
    logits, labels, sequence = ones(4, 7), ones(4, dtype=tf.int32), ones(6, 4, 7)
    yield raw.SoftmaxCrossEntropyWithLogits(features=logits, labels=ones(1, 7))
    yield raw.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels)
    yield tf.nn.top_k(sequence, 3), tf.nn.in_top_k(logits, labels, 2)
    yield raw.NthElement(input=sequence, n=2)
    yield raw.CTCGreedyDecoder(inputs=sequence, sequence_length=labels)
    yield raw.CTCBeamSearchDecoder(
        inputs=sequence, sequence_length=labels, beam_width=5, top_paths=2
    )
    yield tf.nn.ctc_loss(tf.sparse.from_dense(ones(4, 1, dtype=tf.int32)), sequence, labels)


def recurrent():
    state, peephole = ones(2, 5), ones(5)
    weights = {"w": ones(8, 20), "b": ones(20), "wci": peephole, "wcf": peephole, "wco": peephole}
    yield raw.LSTMBlockCell(x=ones(2, 3), cs_prev=state, h_prev=state, **weights)
    x = ones(4, 2, 3)
    steps = raw.BlockLSTM(seq_len_max=4, x=x, cs_prev=state, h_prev=state, **weights)
    yield with_gradients(steps.h, x)
    gates = {"w_ru": ones(8, 10), "w_c": ones(8, 5), "b_ru": ones(10), "b_c": peephole}
    yield raw.GRUBlockCell(x=ones(2, 3), h_prev=state, **gates)


def images():
    x, boxes, scores = ones(2, 6, 9, 3), ones(5, 4), ones(5)
    for resize in (raw.ResizeBilinear, raw.ResizeBicubic, raw.ResizeNearestNeighbor):
        yield with_gradients(resize(images=x, size=[4, 7]), x)
    yield with_gradients(tf.image.crop_and_resize(x, boxes, [0] * 5, [4, 7]), x, boxes)
    yield tf.image.resize_area(x, [4, 7]), tf.image.extract_glimpse(x, [4, 7], ones(2, 2))
    yield tf.image.rgb_to_hsv(x), tf.image.adjust_hue(x, 0.1), tf.image.adjust_contrast(x, 2)
    yield tf.image.non_max_suppression(boxes, scores, 3)
    limits = {"iou_threshold": 0.5, "score_threshold": 0.0, "pad_to_max_output_size": True}
    yield raw.NonMaxSuppressionV4(boxes=boxes, scores=scores, max_output_size=3, **limits)
    yield tf.image.combined_non_max_suppression(ones(2, 5, 1, 4), ones(2, 5, 3), 2, 7)
    pixels = ones(6, 9, 3, dtype=tf.uint8)
    yield tf.image.decode_png(tf.image.encode_png(pixels), 1)
    yield tf.image.decode_jpeg(tf.image.encode_jpeg(pixels))


def blocks():
    x = ones(8, 6, 10, 12)
    yield tf.space_to_depth(x, 2), tf.depth_to_space(x, 2)
    yield tf.space_to_batch(x, [[1, 1], [0, 2]], 2), tf.batch_to_space(x, [[1, 2], [0, 3]], 2)
    yield tf.space_to_batch_nd(x, [3, 2], [[1, 2], [0, 2]])
    yield tf.batch_to_space_nd(x, [4], [[1, 2]])


def signals():
    audio, rate = tf.audio.decode_wav(tf.audio.encode_wav(ones(900, 2), 16000), 2, 700)
    spectrogram = raw.AudioSpectrogram(input=audio, window_size=200, stride=60)
    yield raw.Mfcc(spectrogram=spectrogram, sample_rate=rate, dct_coefficient_count=7)
    x = ones(3, 6, 10)
    yield tf.signal.irfft(tf.signal.rfft(x, [7])), tf.signal.irfft2d(tf.signal.rfft2d(x))
    yield tf.signal.fft(tf.cast(x, tf.complex64))


def quantized():
    x = ones(2, 5, 7, 3)
    q, low, high = tf.quantization.quantize(x, 0.0, 2.0, tf.quint8)
    w = tf.quantization.quantize(ones(2, 3, 3, 4), 0.0, 2.0, tf.quint8)[0]
    y = tf.nn.quantized_conv2d(q, w, low, high, low, high, [1, 2, 2, 1], "VALID")
    yield raw.RequantizationRange(input=y[0], input_min=y[1], input_max=y[2])
    yield tf.nn.quantized_max_pool(q, low, high, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    yield tf.quantization.dequantize(q, low, high)
    yield tf.quantization.quantize(x, -ones(7), ones(7), tf.qint8, "SCALED", axis=2)
    yield with_gradients(tf.fake_quant_with_min_max_vars_per_channel(x, -ones(3), ones(3)), x)


def arrays_and_lists():
    for functional in (False, True):
        with control_flow_v2(functional):
            array = tf.TensorArray(tf.float32, 4).unstack(ones(4, 2, 3))
            yield array.read(1), array.size()
            yield tf.TensorArray(tf.float32, 4).unstack(ones(4, 2, 3)).stack()
            yield tf.TensorArray(tf.float32, 3).scatter([2, 0, 1], ones(3, 5)).gather([0, 2])
            yield (
                tf.TensorArray(tf.float32, 2, infer_shape=False).split(ones(5, 3), [1, 4]).concat()
            )
            yield tf.TensorArray(tf.float32, 0, element_shape=[2, 3]).stack()


def variables():
    handle = tf.Variable(tf.ones([6, 4, 3]), use_resource=True)
    yield handle.sparse_read([[1, 2]]), handle.gather_nd([[1, 2]])
    yield raw.VariableShape(input=handle.handle)
    yield handle.read_value()
    reference = tf.Variable(tf.ones([6, 4]), use_resource=False)
    yield tf.scatter_add(reference, [1], ones(1, 4)), tf.assign_add(reference, ones(6, 4))


def decompositions():
    x, square = ones(2, 5, 3), ones(2, 4, 4) + tf.eye(4)
    for full in (False, True):
        yield tf.linalg.qr(x, full), tf.linalg.svd(x, full), tf.linalg.svd(ones(3, 5), full)
    yield tf.linalg.eigh(square), tf.linalg.lu(square)


def random():
    yield tf.random.uniform([2, 3]), tf.random.truncated_normal([4]), tf.random.shuffle(ones(5, 2))
    yield tf.random.gamma([2, 3], ones(4)), tf.random.poisson(ones(4), [2, 3])
    yield tf.random.categorical(ones(2, 5), 7), tf.random.stateless_normal([2, 3], [1, 2])
    yield tf.random.uniform_candidate_sampler(ones(2, 3, dtype=tf.int64), 3, 4, False, 9)


def queues_and_tables():
    queue = tf.FIFOQueue(9, [tf.float32, tf.int32], [[2, 3], []])
    with tf.control_dependencies([queue.enqueue_many([ones(8, 2, 3), tf.range(8)])]):
        outputs = queue.dequeue(), queue.dequeue_many(3), queue.dequeue_up_to(4), queue.size()
    yield outputs
    table = raw.MutableHashTableOfTensorsV2(
        key_dtype=tf.int32, value_dtype=tf.float32, value_shape=[5]
    )
    keys = ones(2, 3, dtype=tf.int32)
    yield raw.LookupTableFindV2(table_handle=table, keys=keys, default_value=ones(5))
    dataset = tf.data.Dataset.range(99).batch(4, drop_remainder=True)
    yield tf.data.make_one_shot_iterator(dataset).get_next()


def parsing():
    features = {
        "dense": tf.io.FixedLenFeature([2, 3], tf.float32, np.zeros([2, 3], np.float32)),
        "padded": tf.io.FixedLenSequenceFeature([5], tf.float32, allow_missing=True),
        "sparse": tf.io.VarLenFeature(tf.int64),
        "ragged": tf.io.RaggedFeature(tf.int64),
    }
    yield tf.io.parse_example(text([""] * 4), features)
    yield tf.io.parse_single_example(text(""), features)
    lists = {key: features[key] for key in ("padded", "sparse")}
    yield tf.io.parse_sequence_example(text([""] * 4), {"dense": features["dense"]}, lists)
    yield tf.io.parse_single_sequence_example(text(""), {"dense": features["dense"]}, lists)
    yield tf.io.decode_csv(text(["1,2"] * 3), [0, 0])
    yield tf.io.decode_raw(text(["abcd"] * 3), tf.int16)
    yield raw.DecodePaddedRaw(input_bytes=text(["abcd"] * 3), fixed_length=10, out_type=tf.int16)


def sparse_and_ragged():
    x = tf.sparse.from_dense(ones(4, 6))
    yield tf.sparse.reorder(x), tf.sparse.reshape(x, [2, 3, 4]), tf.sparse.fill_empty_rows(x, 0.0)
    yield tf.sparse.add(x, x), tf.sparse.concat(0, [x, x]), tf.sparse.slice(x, [0, 0], [2, 2])
    yield tf.sparse.split(sp_input=x, num_split=2, axis=1), tf.sparse.maximum(x, x), x * ones(6)
    yield tf.sparse.add(x, ones(4, 6)), tf.sparse.sparse_dense_matmul(x, ones(6, 5))
    yield tf.io.deserialize_many_sparse(tf.io.serialize_many_sparse(x), tf.float32)
    yield tf.sets.union(ones(2, 3, dtype=tf.int32), ones(2, 4, dtype=tf.int32))
    ids = ones(4, dtype=tf.int32)
    yield raw.SparseSegmentSumGradV2(
        grad=ones(2, 3), indices=ids, segment_ids=ids, dense_output_dim0=5
    )
    yield raw.DenseBincount(input=ones(2, 3, dtype=tf.int32), size=7, weights=ones(0))
    rows = tf.ragged.range(ones(3, dtype=tf.int32) + 1)
    yield (
        tf.gather(rows, [0, 2]),
        rows.to_tensor(),
        rows.to_tensor(shape=[None, 5]),
        rows.to_sparse(),
    )


def strings():
    words = text([["a b", "c", "d"], ["e", "f", "g"]])
    yield tf.strings.join(["x", words]), tf.strings.substr(words, 0, 1), tf.strings.length(words)
    yield tf.strings.reduce_join(words, 0), tf.strings.reduce_join(words, -1, keepdims=True)
    yield tf.strings.split(words[0]), tf.strings.to_hash_bucket_fast(words, 5)
    yield tf.strings.unicode_encode(tf.strings.unicode_decode(words[0], "UTF-8"), "UTF-8")
    yield tf.summary.merge([tf.summary.scalar("s", 1.0), tf.summary.histogram("h", ones(3))])


@pytest.mark.parametrize(
    "family",
    [
        convolutions,
        pooling,
        normalization,
        losses,
        recurrent,
        images,
        blocks,
        signals,
        quantized,
        arrays_and_lists,
        variables,
        decompositions,
        random,
        queues_and_tables,
        parsing,
        sparse_and_ragged,
        strings,
    ],
)
def test_shapes_are_true_and_as_precise_as_tensorflows(family):
    fetch = [tensor.name for tensor in tf.nest.flatten(list(family()), expand_composites=True)]
    graph = tf.get_default_graph().as_graph_def()
    ours = inferred(graph)
    tally, _ = against_inference(graph, ours)
    assert not tally.faults
    assert not tally.blunter
    with tf.Session(config=session_config()) as session:
        session.run(tf.global_variables_initializer())
        observed = against_runs(session, ours, fetch, [{}])
    assert observed.shapes >= len(fetch)
    assert not observed.faults
