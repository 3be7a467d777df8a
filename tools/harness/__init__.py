"""Checks Grapnel against real TensorFlow. The tests and the benchmarks share this package.

docs/development.md shows how a test uses it.
"""

from harness.backend import tf
from harness.cases import TESTDATA, Case, find_cases
from harness.command import Optimized, grapnel, grapnel_json, optimize
from harness.equivalence import check
from harness.graphs import Graph, load_graph, save_graph
from harness.runtime import control_flow_v2, run
from harness.values import mismatch, random_array

__all__ = [
    "TESTDATA",
    "Case",
    "Graph",
    "Optimized",
    "check",
    "control_flow_v2",
    "find_cases",
    "grapnel",
    "grapnel_json",
    "load_graph",
    "mismatch",
    "optimize",
    "random_array",
    "run",
    "save_graph",
    "tf",
]
