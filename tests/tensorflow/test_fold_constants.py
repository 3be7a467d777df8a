import numpy as np
import pytest

from harness import TESTDATA, check, control_flow_v2, find_cases, optimize, random_array, tf

FOLD = "--passes fold-constants,prune"


def placeholder(*shape):
    return tf.placeholder(tf.float32, shape)


def test_folds_a_chain_and_keeps_its_last_name():
    c = tf.constant([1.0, 2.0])
    y = placeholder(2) * tf.sqrt(tf.reverse(c, [0]) + c, name="factor")
    result = check(y, FOLD, stable=True)
    assert result.ops == {"Placeholder": 1, "Const": 1, "Mul": 1}
    assert result.node("factor").op == "Const"


@pytest.mark.parametrize("v2", [False, True])
def test_folds_in_loops_and_branches(v2):
    n, p = tf.placeholder(tf.int32, []), tf.placeholder(tf.bool, [])

    def body(i, x):
        return i + 1, x + tf.cond(p, lambda: tf.exp([1.0, 2.0]), lambda: tf.exp([3.0, 4.0]))

    with control_flow_v2(v2):
        _, y = tf.while_loop(lambda i, _: i < n, body, [0, placeholder(2)])
    runs = [{n: trips, p: taken} for trips in (0, 3) for taken in (False, True)]
    assert check(y, FOLD, feeds=runs, stable=True).ops["Exp"] == 0


def test_the_limit_is_a_flag():
    y = placeholder(1000) + tf.cast(tf.range(1000), tf.float32)
    assert check(y, FOLD).ops["Range"] == 0
    assert check(y, FOLD + " --max-fold-bytes 3000").ops["Range"] == 1


def test_does_not_blow_a_file_up():
    (case,) = find_cases(TESTDATA / "pitfalls" / "fold_size_explosion")
    assert len(optimize(case.path, case.flags()).content) < 100_000


def test_a_large_weight_is_replaced_and_never_duplicated():
    own, shared = (tf.constant(random_array([200, 200], seed=seed)) for seed in range(2))
    x = placeholder(200, 200)
    y = x * tf.abs(own) + x * tf.square(shared) + shared
    result = check(y, FOLD)
    assert (result.ops["Abs"], result.ops["Square"], result.ops["Const"]) == (0, 1, 2)


def test_a_chain_on_a_large_weight_is_evaluated_in_one_step():
    y = placeholder(200, 100) + tf.transpose(tf.constant(random_array([100, 200]))[::-1] * 3 - 2)
    result = check(y, FOLD, tolerance=0)
    assert result.ops == {"Placeholder": 1, "Const": 1, "AddV2": 1}
    assert [p["rewrites"] for p in result.report["passes"] if p["name"] == "fold-constants"] == [1]


def test_one_repeated_value_comes_only_from_another():
    x = placeholder(300, 300)
    fetches = [x + tf.fill([300], 2.0, name="fill"), x + tf.fill([300, 300], 2.0)]
    fetches.append(x + tf.square(tf.constant(3.0, shape=[300, 300]), name="stays_small"))
    result = check(fetches, FOLD)
    assert result.ops["Fill"] == 1
    assert len(result.node("fill").attr["value"].tensor.tensor_content) == 1200
    assert result.node("stays_small").attr["value"].tensor.float_val == [9]


def test_an_approximation_does_not_decide_a_whole_number():
    y = tf.floor(tf.log(8.0) / tf.log(2.0)) + tf.log(3.0) * placeholder()
    assert check(y, FOLD).ops["Log"] == 2


def test_known_sizes_fold_and_unknown_ones_stay():
    x = placeholder(None, 4, 6)
    size = tf.shape(x)
    known = tf.cast(size[1] * size[2] + tf.rank(x, name="rank"), tf.float32) * x
    assert check(known, FOLD).ops["Shape"] == 0
    assert check(tf.zeros([size[0], size[1]]), FOLD).ops["Shape"] == 1


@pytest.mark.parametrize("rest", [[24], [-1, 2]])
def test_a_reshape_needs_no_batch_size(rest):
    x = placeholder(None, 4, 6)
    y = tf.reshape(tf.nn.relu(x), [tf.shape(x)[0], *rest])
    result = check(y, FOLD, feeds=[{x: random_array([n, 4, 6])} for n in (0, 1, 3)])
    assert result.ops == {"Placeholder": 1, "Relu": 1, "Const": 1, "Reshape": 1}


def test_a_reshape_to_its_own_unknown_shape_goes():
    x = placeholder(None, None, 3)
    y = tf.tanh(tf.reshape(tf.nn.softmax(x), tf.shape(tf.exp(x))))
    assert check(y, FOLD).ops == {"Placeholder": 1, "Softmax": 1, "Tanh": 1}


@pytest.mark.parametrize("rank", [2, 3])
def test_a_reshape_that_may_divide_by_an_empty_axis_stays(rank):
    x = placeholder(*[None] * rank)
    sizes = tf.unstack(tf.shape(x))
    fetches = [tf.tanh(tf.reshape(x, target)) for target in (sizes, [*sizes[:-1], -1])]
    feeds = [{x: random_array([size] * rank)} for size in (0, 2)]
    assert check(fetches, FOLD, feeds=feeds).ops["Reshape"] == 1


def test_sizes_that_are_only_mostly_equal_stay_apart():
    x, other = placeholder(None, None), placeholder(None, None)
    rows, columns = tf.unstack(tf.shape(x))
    fetches = [
        tf.reshape(x, tf.shape(other)),
        tf.reshape(x, [columns, rows]),
        tf.shape(tf.zeros([tf.maximum(rows, 5), columns]) + x[:1]),
        tf.shape(x[:2]),
        tf.shape(x[:1, :1] + tf.transpose(x[:1]) + other[:1]),
    ]
    result = check(fetches, FOLD, feeds={x: random_array([3, 4]), other: random_array([2, 6])})
    assert result.ops["Reshape"] == 2


def test_gradients_of_broadcasts_lose_their_shape_arithmetic():
    x, bias, gain = placeholder(None, None, 3), placeholder(3), placeholder(1, 3)
    y = (x - bias) * gain + tf.tanh(x)
    gradients = tf.gradients(y, [x, bias, gain], grad_ys=[tf.sin(x)])
    runs = [{x: random_array([n, m, 3])} for n, m in [(1, 1), (1, 4), (2, 1), (2, 3), (0, 2)]]
    result = check(gradients, feeds=runs, stable=True)
    assert [result.ops[op] for op in ("BroadcastGradientArgs", "Shape", "Sum")] == [0, 0, 2]


def test_gradients_keep_a_broadcast_that_is_decided_at_run_time():
    a, b = placeholder(None, 3), placeholder(None, 3)
    runs = [{a: random_array([n, 3]), b: random_array([m, 3])} for n, m in [(1, 4), (4, 1), (2, 2)]]
    assert check(tf.gradients(a * b, [a, b]), feeds=runs).ops["BroadcastGradientArgs"] == 1


def test_a_branch_reads_outside_constants_without_a_switch():
    x, p = placeholder(3), tf.placeholder(tf.bool, [])
    w, only = tf.constant([1.0, 2.0, 3.0]), tf.constant(np.float32([4, 5, 6]))
    y = tf.cond(p, lambda: x * w, lambda: only)
    result = check(y, FOLD, feeds=[{p: True}, {p: False}], stable=True)
    assert w.op.name in result.find("Mul")[0].input
    assert only.op.name not in result.find("Merge")[0].input


@pytest.mark.parametrize("in_loop", [False, True])
def test_what_is_updated_in_place_starts_afresh_in_each_run(in_loop):
    row = placeholder(1, 2)

    def update(i, cache):
        return i + 1, tf.raw_ops.InplaceAdd(x=cache, i=[i], v=row)

    start = [0, tf.fill([3, 2], 0.0)]
    _, cache = tf.while_loop(lambda i, _: i < 2, update, start) if in_loop else update(*start)
    assert check(cache * 2).ops["Fill"] == 1
