"""The kernels that move, reduce and multiply tensors, and their shape functions."""

import numpy as np
import pytest

from harness import check, grapnel_json, optimize, random_array, run, save_graph, tf

ops = tf.raw_ops
FOLD = "--passes fold-constants"


def movements(make):
    """Ops that only move elements. `make` gives a tensor of a shape."""
    x, row, scalar = make([2, 3, 4]), make([4]), make([])
    mask = random_array([2, 3, 4], bool)
    return [
        ops.Reshape(tensor=x, shape=[-1, 6]),
        ops.Reshape(tensor=make([1, 1]), shape=np.zeros(0, np.int64)),
        ops.ExpandDims(input=x, axis=-2),
        ops.Squeeze(input=make([1, 3, 1])),
        ops.Squeeze(input=make([1, 3, 1]), axis=[-1]),
        ops.Transpose(x=x, perm=[2, 0, 1]),
        ops.Slice(input=x, begin=[1, 0, 1], size=[1, -1, 2]),
        ops.Slice(input=x, begin=[2, 0, 0], size=[0, 3, 4]),
        x[1],
        x[-1, ::-1],
        x[..., 1:100:2],
        x[:, None, -1, ..., None],
        x[None, ..., -2:0:-1],
        x[1:1],
        x[:, 5:-9:-2, -100:],
        ops.StridedSlice(
            input=x, begin=[1, 2], end=[0, 0], strides=[1, 1], begin_mask=3, shrink_axis_mask=1
        ),
        ops.StridedSlice(
            input=x, begin=[1, 1], end=[2, 2], strides=[1, 1], new_axis_mask=1, shrink_axis_mask=3
        ),
        ops.Pad(input=x, paddings=[[0, 1], [2, 0], [0, 0]]),
        ops.PadV2(input=make([0, 2]), paddings=[[1, 1], [0, 1]], constant_values=scalar),
        ops.Tile(input=x, multiples=[2, 1, 3]),
        ops.BroadcastTo(input=make([3, 1]), shape=[2, 3, 4]),
        ops.ReverseV2(tensor=x, axis=[0, -1]),
        ops.ConcatV2(values=[x, make([2, 0, 4]), make([2, 1, 4])], axis=-2),
        ops.Concat(concat_dim=0, values=[row, row]),
        ops.Pack(values=[x, make([2, 3, 4])], axis=-2),
        ops.Pack(values=[scalar, make([])]),
        *ops.Unpack(value=x, num=3, axis=1),
        *ops.Split(axis=-1, value=x, num_split=2),
        *ops.SplitV(value=x, size_splits=[1, -1, 0], axis=2, num_split=3),
        ops.Gather(params=x, indices=[[1], [0]]),
        ops.GatherV2(params=x, indices=2, axis=-1),
        ops.GatherV2(params=x, indices=[[3, 0], [1, 1]], axis=2, batch_dims=1),
        ops.GatherNd(params=x, indices=[[[1, 2]], [[0, 1]]]),
        ops.DynamicStitch(indices=[[2, 0], 1, [0]], data=[make([2, 4]), row, make([1, 4])]),
        ops.Select(condition=mask, x=x, y=make([2, 3, 4])),
        ops.Select(condition=[True, False], x=x, y=make([2, 3, 4])),
        ops.SelectV2(condition=mask[0, :, :1], t=x, e=scalar),
        ops.Fill(dims=[2, 3], value=scalar),
        ops.OneHot(indices=[[0, -1], [2, 7]], depth=3, on_value=scalar, off_value=make([]), axis=1),
        ops.ZerosLike(x=x),
        ops.Equal(x=x, y=row),
        *ops.IdentityN(input=[x, row]),
        ops.EnsureShape(input=x, shape=[2, None, 4]),
        ops.Shape(input=x, out_type=tf.int64),
        *ops.ShapeN(input=[x, scalar]),
        ops.Size(input=x),
        ops.Rank(input=x),
    ]


def arithmetic(make, dtype):
    x = make([2, 3, 4])
    reductions = [ops.Sum, ops.Prod, ops.Mean] + ([] if dtype.is_complex else [ops.Max, ops.Min])
    results = [
        reduce(input=x, axis=np.array(axes, np.int32), keep_dims=keep)
        for reduce in reductions
        for axes, keep in [(1, False), ([-1, 0], True), ([], False)]
    ]
    results += [
        scan(x=x, axis=axis, exclusive=exclusive, reverse=reverse)
        for scan in (ops.Cumsum, ops.Cumprod)
        for axis, exclusive, reverse in [(1, False, False), (-1, True, True)]
    ]
    if not dtype.is_complex:
        results += [ops.ArgMax(input=x, dimension=1), ops.ArgMin(input=x, dimension=-1)]
    return [
        *results,
        ops.Sum(input=make([0, 2]), axis=0),
        ops.Prod(input=make([0]), axis=0),
        ops.AddN(inputs=[x, make([2, 3, 4]), x]),
        ops.Sub(x=make([2, 1, 4]), y=make([3, 1])),
        ops.OnesLike(x=x),
        ops.MirrorPad(input=x, paddings=[[1, 0], [2, 2], [0, 3]], mode="REFLECT"),
        ops.MirrorPad(input=x, paddings=[[2, 0], [1, 3], [0, 0]], mode="SYMMETRIC"),
        ops.MatMul(a=make([3, 2]), b=make([3, 4]), transpose_a=True),
        ops.MatMul(a=make([2, 3]), b=make([4, 3]), transpose_b=True),
        ops.BatchMatMul(x=x, y=make([2, 3, 2]), adj_x=True),
        ops.BatchMatMulV2(x=make([2, 1, 2, 3]), y=make([3, 4, 3]), adj_y=True),
    ]


def axis_lists():
    flags = random_array([3, 4], bool)
    shapes = [([2, 1, 3], [4, 1]), ([1, 3], [1, 3]), ([1, 1, 3], [3]), ([], [1]), ([0, 1], [1, 1])]
    shapes = [[np.array(shape, np.int32) for shape in pair] for pair in shapes]
    formats = {"src_format": "NHWC", "dst_format": "NCHW"}
    return [
        *(axes for a, b in shapes for axes in ops.BroadcastGradientArgs(s0=a, s1=b)),
        *(ops.BroadcastArgs(s0=a, s1=b) for a, b in shapes),
        *ops.ConcatOffset(concat_dim=-1, shape=[[2, 3], [2, 5], [2, 1]]),
        *ops.ListDiff(x=[4, 1, 2, 4, 3], y=[1, 3]),
        ops.InvertPermutation(x=[2, 0, 3, 1]),
        ops.DataFormatVecPermute(x=[5, 6, 7, 8], **formats),
        ops.DataFormatVecPermute(x=[[0, 1], [2, 3], [4, 5], [6, 7]], **formats),
        ops.DataFormatDimMap(x=[-1, 0, 1, 2], **formats),
        ops.Range(start=7, limit=-3, delta=-3),
        ops.Range(start=2, limit=2, delta=1),
        ops.Range(start=0.5, limit=3.0, delta=0.25),
        ops.Where(condition=flags),
        ops.All(input=flags, axis=0),
        ops.Any(input=flags, axis=[1], keep_dims=True),
        ops.Bitcast(input=[1.5, -2.0], type=tf.uint8),
        ops.Bitcast(input=np.arange(4, dtype=np.int16).reshape(2, 2), type=tf.int32),
        ops.Add(x=[["a"], ["bc"]], y=["", "d\0e"]),
    ]


def constants(dtype):
    seeds = iter(range(1000))
    return lambda shape: tf.constant(random_array(shape, dtype.as_numpy_dtype, next(seeds)), dtype)


def check_all_fold(tensors, tolerance=0):
    # A node with several outputs stays if it is fetched itself.
    result = check([tf.stop_gradient(t) for t in tensors], FOLD, feeds={}, tolerance=tolerance)
    assert set(result.ops) == {"Const"}


@pytest.mark.parametrize(
    "dtype",
    [tf.bool, tf.uint8, tf.float16, tf.float32, tf.int64, tf.complex128, tf.string],
    ids=lambda dtype: dtype.name,
)
def test_data_movement(dtype):
    check_all_fold(movements(constants(dtype)))


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [
        (tf.int32, 0),
        (tf.int64, 0),
        (tf.float32, 1e-6),
        (tf.float64, 1e-14),
        (tf.complex64, 1e-6),
    ],
)
def test_reductions_and_products(dtype, tolerance):
    check_all_fold(arithmetic(constants(dtype), dtype), tolerance)


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
def test_sixteen_bit_reductions_and_products(dtype):
    def make(shape):
        return tf.constant(random_array(shape, np.int32) / 2, dtype)

    check_all_fold(arithmetic(make, dtype), tolerance=1e-2)


def test_lists_of_axes():
    check_all_fold(axis_lists())


def test_tensors_stored_as_one_value():
    def make(shape):
        return tf.constant(2.5, shape=shape) if 0 not in shape else tf.zeros(shape)

    check_all_fold(movements(make) + arithmetic(make, tf.float32), tolerance=1e-6)


def test_integers_wrap_around():
    big = tf.constant([2**31 - 1, 2**30, 77])
    check_all_fold([tf.reduce_sum(big, 0), tf.reduce_prod(big, 0), tf.cumsum(big)])


def test_leaves_what_fails_or_depends_on_the_kernel():
    hidden_values = {}

    def hidden(value):
        """Becomes a constant only after TensorFlow's graph builder has checked its reader."""
        placeholder = tf.placeholder(tf.int32, np.shape(value))
        hidden_values[placeholder.op.name] = value
        return placeholder

    x = tf.constant(random_array([2, 3]))
    left = [
        ops.Reshape(tensor=x, shape=hidden([4, -1])),
        ops.Transpose(x=x, perm=hidden([0, 0])),
        ops.Slice(input=x, begin=hidden([1, 1]), size=hidden([2, 1])),
        x[hidden(2)],
        x[:: hidden(0)],
        ops.Pad(input=x, paddings=hidden([[0, -1], [0, 0]])),
        ops.MirrorPad(input=x, paddings=hidden([[2, 0], [0, 0]]), mode="REFLECT"),
        ops.Tile(input=x, multiples=hidden([-1, 1])),
        ops.BroadcastTo(input=x, shape=hidden([-1, 3])),
        ops.Fill(dims=hidden([-2]), value=1),
        ops.GatherV2(params=x, indices=[2], axis=0),
        ops.GatherNd(params=x, indices=[[0, -1]]),
        ops.ConcatV2(values=[x, x], axis=hidden(2)),
        ops.DynamicStitch(indices=[[0, 2]], data=[x]),
        ops.Range(start=0, limit=5, delta=hidden(-1)),
        ops.InvertPermutation(x=[1, 1]),
        ops.Sum(input=x, axis=hidden([1, -1])),
        ops.Sum(input=[3e38, 3e38, -3e38], axis=0),
        ops.Sum(input=np.ones(5000, np.float16), axis=0),
        ops.Max(input=[1, np.nan], axis=0),
        ops.ArgMax(input=[1, np.nan], dimension=0),
        ops.Mean(input=np.array([100, 100], np.int8), axis=0),
        ops.Div(x=1, y=0),
        ops.FloorMod(x=-(2**31), y=-1),
        ops.Pow(x=2, y=-1),
        ops.Cast(x=3e9, DstT=tf.int32),
        ops.Cast(x=np.nan, DstT=tf.int64),
        ops.Cast(x=-1.0, DstT=tf.uint8),
    ]
    graph = tf.get_default_graph().as_graph_def()
    for node in graph.node:
        if node.name in hidden_values:
            node.op = "Const"
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(hidden_values[node.name]))
            del node.attr["shape"]
    result = optimize(graph, FOLD)
    assert [result.node(t.op.name).op for t in left] == [t.op.type for t in left]


@pytest.mark.parametrize("unknown", [None, 0, -1])
def test_shapes_are_true_and_as_precise_as_tensorflows(unknown, tmp_path):
    feeds = {}

    def make(shape):
        declared = list(shape)
        if shape and unknown is not None and shape[unknown] != 1:
            declared[unknown] = None
        placeholder = tf.placeholder(tf.float32, declared)
        feeds[placeholder.name] = random_array(shape)
        return placeholder

    x, square = make([2, 3, 4]), make([2, 3, 3])
    size = tf.shape(x)
    tensors = [
        *movements(make),
        *arithmetic(make, tf.float32),
        tf.zeros(tf.stack([size[1] * 2, size[0]])),
        tf.zeros(tf.concat([size[1:], tf.gather(size, [0])], 0)),
        tf.zeros(tf.cast(tf.unstack(size)[::-1], tf.int64)),
        ops.Einsum(inputs=[x, make([4, 5])], equation="...ij,jk->...ki"),
        ops.UnsortedSegmentSum(data=x, segment_ids=[[0, 1, 1], [2, 0, 1]], num_segments=3),
        ops.SegmentMax(data=x, segment_ids=[0, 0]),
        ops.ScatterNd(indices=[[1], [0]], updates=x, shape=[5, 3, 4]),
        *ops.DynamicPartition(data=x, partitions=[1, 0], num_partitions=2),
        *ops.UniqueWithCounts(x=make([5])),
        ops.MatrixDiag(diagonal=x),
        ops.MatrixDiagPart(input=x),
        ops.MatrixDeterminant(input=square),
        ops.MatrixSolve(matrix=square, rhs=x),
        ops.MirrorPadGrad(input=x, paddings=[[0, 0], [1, 0], [1, 1]], mode="SYMMETRIC"),
    ]
    graph = tf.get_default_graph().as_graph_def()
    found = grapnel_json("inspect", save_graph(graph, tmp_path / "g.pb"), "--shapes")["shapes"]
    (values,) = run(graph, [t.name for t in tensors], [feeds])
    for tensor, value in zip(tensors, values, strict=True):
        dims = found[tensor.name]
        ours = tf.TensorShape(dims and [None if size < 0 else size for size in dims])
        assert ours.is_compatible_with(value.shape), tensor
        assert ours.is_subtype_of(tensor.shape), tensor
