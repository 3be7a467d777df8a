"""Runs a graph in TensorFlow as it is written, with TensorFlow's own optimizers off."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.backend import tf
from harness.graphs import Graph, load_graph
from harness.respell import runnable_on_cpu

Feeds = Mapping[str, Any]


def session_config() -> tf.ConfigProto:
    config = tf.ConfigProto(allow_soft_placement=True, operation_timeout_in_ms=60_000)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    return config


def as_written(graph: tf.GraphDef, respell: bool) -> tf.GraphDef:
    """A copy that a CPU runs. A PartitionedCall has its own configuration, with Grappler on."""
    result = runnable_on_cpu(graph, respell)
    for node in Graph(result).find("PartitionedCall", "StatefulPartitionedCall"):
        node.attr["config"].s = b""
        node.attr["config_proto"].s = session_config().SerializeToString()
    return result


def run(
    graph: tf.GraphDef | Path,
    fetch: Sequence[str],
    runs: Sequence[Feeds] = ({},),
    *,
    init: Sequence[str] = (),
    respell: bool = False,
) -> list[list[Any]]:
    """The fetched values for each set of feeds, all in one session, after running `init`."""
    with tf.Graph().as_default(), tf.Session(config=session_config()) as session:
        if isinstance(graph, Path) and graph.is_dir():
            tf.saved_model.loader.load(session, ["serve"], str(graph), clear_devices=True)
        else:
            graph_def = load_graph(graph) if isinstance(graph, Path) else graph
            tf.import_graph_def(as_written(graph_def, respell), name="")
        for op in init:
            session.run(op)
        return [session.run(list(fetch), dict(feeds)) for feeds in runs]


@contextlib.contextmanager
def control_flow_v2(enabled: bool = True) -> Iterator[None]:
    """Makes tf.cond, tf.while_loop and tf.TensorArray build If, While and TensorLists, or not."""
    toggle = {True: tf.enable_control_flow_v2, False: tf.disable_control_flow_v2}
    before = tf.control_flow_v2_enabled()
    toggle[enabled]()
    try:
        yield
    finally:
        toggle[before]()
