"""A short run of the random-graph check. scripts/fuzz makes long ones."""

import re
import subprocess
import sys
from collections import Counter

import pytest

from fuzz.program import generate
from harness import Graph
from harness.command import GRAPNEL, ROOT


def fuzz(*args):
    """In a process of its own, since it needs TensorFlow with oneDNN off."""
    command = [sys.executable, "-m", "fuzz", *map(str, args)]
    return subprocess.run(command, cwd=ROOT / "tools", capture_output=True, text=True)


def test_random_graphs_keep_their_values(tmp_path):
    done = fuzz("--count", 400, "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    assert "400 graphs from seed 0: 0 faults" in done.stdout


@pytest.mark.eager
def test_finds_and_reduces_a_planted_fault(tmp_path, monkeypatch):
    faulty = tmp_path / "faulty"
    swap = r"s/\x12\x04Tanh/\x12\x04Sinh/g"
    corrupt = f"""[ "$1" != optimize ] || LC_ALL=C sed -i '{swap}' "$4" """
    faulty.write_text(f'#!/bin/sh\n"{GRAPNEL}" "$@" || exit\n{corrupt}\n')
    faulty.chmod(0o755)
    monkeypatch.setenv("GRAPNEL", str(faulty))
    done = fuzz("--layout=keep", "--batch=1", "--max-faults=1", "--count=100", "--out", tmp_path)
    assert done.returncode == 1
    assert "wrong value" in done.stdout
    (saved,) = tmp_path.glob("*/graph.pbtxt")
    assert 'op: "Tanh"' in saved.read_text()
    before = len(Graph(generate(int(saved.parent.name)).graph).nodes)
    assert int(re.search(r"(\d+) nodes", done.stdout)[1]) < before


@pytest.mark.eager
def test_the_generator_reaches_every_kind_of_graph():
    ops = sum((Graph(generate(seed).graph).ops for seed in range(400)), Counter())
    assert len(ops) > 200
    assert set(ops) >= {
        *(
            "Conv2DBackpropFilter",
            "Conv3D",
            "FusedBatchNormGradV3",
            "FloorMod",
            "Merge",
            "LoopCond",
        ),
        *("While", "If", "StatefulPartitionedCall", "TensorArrayWriteV3", "TensorListSetItem"),
        *("StackPopV2", "AssignAddVariableOp", "AssignAdd"),
    }
