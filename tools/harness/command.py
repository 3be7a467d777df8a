"""Calls the grapnel binary: the one that $GRAPNEL names, or else build/grapnel."""

import json
import os
import random
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.backend import tf
from harness.graphs import Graph, load_graph, save_graph

ROOT = Path(__file__).resolve().parents[2]
GRAPNEL = Path(os.environ.get("GRAPNEL", ROOT / "build" / "grapnel")).absolute()

Flags = str | Sequence[str]


def words(flags: Flags) -> list[str]:
    return shlex.split(flags) if isinstance(flags, str) else list(flags)


def interface_flags(fetch: Iterable[str], feed: Iterable[str]) -> list[str]:
    return [*(f"--fetch={name}" for name in fetch), *(f"--feed={name}" for name in feed)]


def grapnel(
    *args: str | Path, status: int | None = 0, timeout: float = 300
) -> subprocess.CompletedProcess[str]:
    """Runs one command, and demands the exit status unless that is None."""
    done = subprocess.run(
        [GRAPNEL, *args], capture_output=True, text=True, errors="replace", timeout=timeout
    )
    if status is not None and done.returncode != status:
        raise AssertionError(f"exit {done.returncode}, not {status}:\n{done.stdout}{done.stderr}")
    return done


def grapnel_json(*args: str | Path, status: int | None = 0) -> Any:
    return json.loads(grapnel(*args, "--format", "json", status=status).stdout)


class Optimized(Graph):
    """The output of `grapnel optimize`, with its report and what it printed."""

    def __init__(self, output: Path, report: Any, log: str):
        super().__init__(load_graph(output))
        self.content = (output / "saved_model.pb" if output.is_dir() else output).read_bytes()
        self.report = report
        self.log = log

    def passes(self, status: str = "changed") -> set[str]:
        return {entry["name"] for entry in self.report["passes"] if entry["status"] == status}


def optimize(
    graph: tf.GraphDef | Path, flags: Flags = (), *, output: Path | None = None
) -> Optimized:
    """Optimizes without running anything. Demands success, and passes that hold and settle."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        source = graph if isinstance(graph, Path) else save_graph(graph, scratch / "in.pb")
        output, report = output or scratch / "out.pb", scratch / "report.json"
        done = grapnel("optimize", source, "-o", output, "--report", report, *words(flags))
        result = Optimized(output, json.loads(report.read_text()), done.stdout + done.stderr)
    if undone := result.passes("rolled_back"):
        raise AssertionError(f"rolled back: {', '.join(sorted(undone))}\n{done.stderr}")
    if "did not settle" in result.log:
        raise AssertionError(result.log)
    return result


def shuffled(graph: tf.GraphDef) -> tf.GraphDef:
    """A copy with its nodes and its functions in another order."""
    result = tf.GraphDef()
    result.CopyFrom(graph)
    rng = random.Random(0)
    library = result.library.function
    for items in (result.node, library, *(function.node_def for function in library)):
        items.sort(key=lambda _: rng.random())
    return result


def check_stable(graph: tf.GraphDef, flags: Flags, result: Optimized) -> None:
    """Demands the bytes of `result` from a second run, from shuffled nodes and from itself."""
    sources = {
        "a second run": graph,
        "shuffled nodes": shuffled(graph),
        "its own output": result.graph_def,
    }
    for label, source in sources.items():
        again = optimize(source, flags)
        if again.content != result.content:
            raise AssertionError(f"other bytes from {label}, after {sorted(again.passes())}")
