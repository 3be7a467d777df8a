"""The exact output for a few small graphs. scripts/update-goldens rewrites the files."""

import pytest

from harness import TESTDATA, Case, mismatch, optimize

GOLDENS = {
    "conv_loop_nchw": ("control_flow/conv_loop", "--layout nchw"),
    "nested_loops_nchw": ("control_flow/nested_loops", "--layout nchw"),
    "while_if_nchw": ("functions/while_if", "--layout nchw"),
    "nested_calls": ("functions/nested_calls", ""),
    "batch_norm_dilated": ("pitfalls/batch_norm_dilated", ""),
    "fold_dead_branch": ("pitfalls/fold_dead_branch", ""),
    "loop_frame_constants": ("pitfalls/loop_frame_constants", ""),
    "node_on_back_edge_repaired": ("invalid/node_on_back_edge", "--repair"),
}


@pytest.mark.parametrize("name", GOLDENS)
def test_golden(name, tmp_path, pytestconfig):
    folder, flags = GOLDENS[name]
    case, output = Case(TESTDATA / folder), tmp_path / "out.pbtxt"
    golden = TESTDATA / "golden" / f"{name}.pbtxt"
    optimize(case.path, case.flags() + flags.split(), output=output)
    original = case.folder / case.spec.get("reference", case.spec["file"])
    assert not mismatch(case.fetch, case.execute(original), case.execute(output), case.tolerance)
    if pytestconfig.getoption("update_goldens"):
        golden.write_bytes(output.read_bytes())
    assert output.read_text() == golden.read_text(), "if intended, run scripts/update-goldens"
