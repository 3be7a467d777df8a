"""Writes a failing program as a case, ready to be moved into testdata/regressions."""

import json
import shlex
from pathlib import Path
from typing import Any

import numpy as np

from fuzz.oracle import Fault, command_flags
from fuzz.program import Program
from harness import save_graph, tf

_SET_BY_THE_TEST = ("--fetch=", "--feed=", "--layout=", "--target=", "--io-layout=")


def _listed(array: Any) -> Any:
    return np.asarray(array).tolist()


def save_case(program: Program, fault: Fault, folder: Path) -> Path:
    """Returns the graph's path."""
    folder.mkdir(exist_ok=True)
    path = save_graph(program.graph, folder / "graph.pbtxt")
    flags = [*command_flags(program), *fault.flags]
    feeds = {
        name: {
            "dtype": tf.as_dtype(first.dtype).name,
            "shape": first.shape,
            "value": _listed(first),
        }
        for name, (first, _) in program.feeds.items()
    }
    spec = {
        "file": path.name,
        "about": fault.kind,
        "tags": [],
        "runs": True,
        "flags": [flag for flag in flags if not flag.startswith(_SET_BY_THE_TEST)],
        "fetch": list(program.fetch),
        "init": program.init,
        "feeds": feeds,
        "also": [{name: _listed(second) for name, (_, second) in program.feeds.items()}],
    }
    (folder / "case.json").write_text(json.dumps(spec, default=str) + "\n")
    command = shlex.join(["grapnel", "optimize", str(path), "-o", "out.pbtxt", *flags])
    folder.with_suffix(".txt").write_text(f"{command}\n{fault.kind}: {fault.detail}\n")
    return path
