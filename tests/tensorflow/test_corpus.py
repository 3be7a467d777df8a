"""Every case of testdata/: the same values in each layout mode, and its `expect` block."""

import functools
import itertools

import pytest

from harness import find_cases, grapnel, grapnel_json, load_graph, mismatch, optimize, run, tf
from harness.command import check_stable

CASES = find_cases()


def cases(wanted):
    return pytest.mark.parametrize("case", [c for c in CASES if wanted(c)], ids=lambda c: c.name)


@functools.cache
def original_results(case):
    return case.execute()


def diagnostics(case, *flags):
    return grapnel_json("verify", case.path, *case.flags(), *flags, status=None)["diagnostics"]


@pytest.mark.parametrize("layout", ["keep", "nchw", "nhwc"])
@cases(lambda case: case.spec["runs"])
def test_keeps_the_values_and_gives_stable_bytes(case, layout, tmp_path):
    flags = [*case.flags(), *case.spec.get("flags", []), "--layout", layout]
    output = tmp_path / ("model" if case.path.is_dir() else "out.pb")
    result = optimize(case.path, flags, output=output)
    assert not mismatch(case.fetch, original_results(case), case.execute(output), case.tolerance)
    if not case.path.is_dir():
        check_stable(load_graph(case.path), flags, result)
    if layout == "nhwc":
        assert not result.channels_first


@cases(lambda case: case.name.startswith(("control_flow", "functions")) and "cnn" in case.tags)
def test_converts_every_convolution_with_no_transpose_in_a_loop(case, tmp_path):
    output = tmp_path / ("model" if case.path.is_dir() else "out.pb")
    result = optimize(case.path, [*case.flags(), "--layout", "nchw"], output=output)
    assert {node.attr["data_format"].s for node in result.convolutions} == {b"NCHW"}
    # A seeded random op fills its output in memory order, so its result has to be transposed.
    assert result.loop_ops["Transpose"] <= result.loop_ops["RandomUniform"]


@cases(lambda case: case.spec["runs"])
def test_a_graph_that_runs_has_no_error(case):
    assert [d for d in diagnostics(case) if d["severity"] == "error"] == []


@cases(lambda case: "code" in case.expect)
def test_expected_diagnostic(case):
    found = diagnostics(case)
    named = {node for d in found if d["code"] == case.expect["code"] for node in d["nodes"]}
    assert named >= set(case.expect["nodes"])
    assert {d["code"] for d in found if d["severity"] == "error"} <= {case.expect["code"]}


@cases(lambda case: "invalid" in case.tags)
def test_refuses_an_invalid_graph_and_writes_nothing(case, tmp_path):
    grapnel("verify", case.path, *case.flags(), status=1)
    done = grapnel("optimize", case.path, "-o", tmp_path / "out.pb", *case.flags(), status=1)
    assert f"[{case.expect['code']}]" in done.stderr
    assert not list(tmp_path.iterdir())


@cases(lambda case: "reference" in case.spec)
def test_repair_gives_the_reference_results(case):
    repaired = optimize(case.path, [*case.flags(), "--repair"])
    expected = case.execute(case.folder / case.spec["reference"])
    assert not mismatch(case.fetch, expected, case.execute(repaired.graph_def))


@cases(lambda case: "dead_fetch" in case.expect)
def test_a_dead_fetch_is_found_and_repaired(case):
    fetch = case.expect["dead_fetch"]
    assert "dead-fetch" in {d["code"] for d in diagnostics(case, "--fetch", fetch)}
    repaired = optimize(case.path, [*case.flags(), "--fetch", fetch, "--repair"])
    choices = itertools.product([True, False], repeat=2)
    runs = [case.runs()[0] | {"p:0": p, "q:0": q} for p, q in choices]
    summaries = [tf.Summary.FromString(s) for [s] in run(repaired.graph_def, [fetch], runs)]
    tags = [sorted(value.tag for value in summary.value) for summary in summaries]
    assert tags == [sorted(each) for each in case.expect["tags_after_repair"]]


@cases(lambda case: "shapes" in case.expect)
def test_expected_shapes(case):
    shapes = grapnel_json("inspect", case.path, "--shapes")["shapes"]
    assert {name: shapes[name] for name in case.expect["shapes"]} == case.expect["shapes"]


@cases(lambda case: "type_hints" in case.expect)
def test_expected_type_hints(case):
    summaries = grapnel_json("inspect", case.path, "--summaries")["summaries"]
    assert {s["node"]: s["type_hint"] for s in summaries} == case.expect["type_hints"]


@cases(lambda case: "stats" in case.expect)
def test_expected_statistics(case):
    stats = grapnel_json("inspect", case.path, "--stats")["stats"]
    for node, expected in case.expect["stats"].items():
        assert {key: stats[f"{node}:0"][key] for key in expected} == pytest.approx(expected)
