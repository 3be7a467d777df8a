"""Runs every layout rule in TensorFlow, in both directions and in ranks 4 and 5."""

import functools

import pytest
from layout_cases import CASES, Layout

from harness import check, grapnel, tf
from harness.backend import op_def

# In order of preference, for an elementwise op.
TYPES = (tf.float32, tf.int32, tf.bool, tf.complex64)


@functools.cache
def ops_with_rules():
    return grapnel("passes", "--layout-ops").stdout.split()


def elementwise(op, at):
    signature = op_def(op)
    allowed = {attr.name: attr.allowed_values.list.type for attr in signature.attr}
    inputs = {}
    for arg in signature.input_arg:
        choices = [arg.type] if arg.type else allowed[arg.type_attr]
        dtype = next(t for t in TYPES if not choices or t.as_datatype_enum in choices)
        x = at.image()
        if dtype == tf.bool:
            x = x > 0.5
        elif dtype != tf.float32 or op in ("Polygamma", "Zeta", "Acosh"):
            x = tf.cast(tf.floor(x * 4 + 2), dtype)
        inputs[arg.name] = x
    return [at.out(getattr(tf.raw_ops, op)(**inputs))]


def test_no_case_is_for_an_op_without_a_rule():
    assert set(CASES) <= set(ops_with_rules())


@pytest.mark.parametrize("first", [False, True], ids=["to_nchw", "to_nhwc"])
@pytest.mark.parametrize("rank", [4, 5])
def test_each_rule_fires_and_keeps_the_values(rank, first):
    at = Layout(rank, first)
    fetches, built = [], []
    for op in ops_with_rules():
        build, ranks = CASES.get(op, (elementwise, (4,)))
        with tf.name_scope(f"case{op}"):
            results = build(op, at) if rank in ranks else None
            fetches += [tf.identity(result) for result in results or []]
        built += [op] * bool(results)

    flags = f"--passes prune,layout --layout {'nhwc' if first else 'nchw'}"
    result = check(fetches, flags, feeds=at.feeds)
    assert [node.name for node in result.find("Transpose")] == []
    kept = {(node.name.split("/")[0], node.op) for node in result.nodes}
    assert [op for op in built if (f"case{op}", op) not in kept] == ["Transpose"]
