"""Graphs of one shape in any size, which show whether a command's time is linear."""

from collections.abc import Callable
from typing import Any

from harness import tf
from scalable import dataflow, frames, functions
from scalable.builder import IMAGE, Main

SHAPES: dict[str, Callable[[Main, int], str]] = {
    shape.__name__: shape
    for shape in (
        dataflow.readers,
        dataflow.add_n_inputs,
        dataflow.concat_inputs,
        dataflow.control_edges,
        dataflow.control_barrier,
        dataflow.constant_chain,
        dataflow.elementwise_chain,
        frames.loops,
        frames.loop_variables,
        frames.nested_conds,
        functions.functions,
        functions.call_arguments,
        functions.while_loops,
        functions.while_variables,
        functions.while_invariants,
        functions.shared_body,
        functions.nested_ifs,
        functions.case_branches,
    )
}


def build(shape: str, size: int) -> tuple[tf.GraphDef, dict[str, Any]]:
    """A graph of about `size` nodes, and the keys of its case."""
    main = Main()
    main.add("Identity", SHAPES[shape](main, size), name="y")
    feeds = {
        "x:0": {"dtype": "float32", "shape": IMAGE.as_list(), "low": 0, "high": 1},
        "n:0": {"dtype": "int32", "shape": [], "value": 2},
    }
    return main.graph_def, {"tags": ["cnn"], "fetch": ["y:0"], "feeds": feeds}
