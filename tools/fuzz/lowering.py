"""Respells a program as TensorFlow does when it freezes a model."""

from dataclasses import replace

from fuzz.program import Program
from harness import tf
from harness.graphs import producer

# isort: split
from tensorflow.python.grappler import tf_optimizer


def lowered(program: Program) -> Program:
    """With calls inlined, and with Switch, _SwitchN and Merge for the ops marked for lowering."""
    meta = tf.MetaGraphDef(graph_def=program.graph)
    kept = [*program.fetch, *program.init, *program.feeds]
    meta.collection_def["train_op"].node_list.value.extend(kept)
    for node in meta.graph_def.node:
        node.device = ""
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.optimizers.append("function")
    config.graph_options.rewrite_options.min_graph_nodes = -1
    graph = tf_optimizer.OptimizeGraph(config, meta, verbose=False)
    # A lowered node leaves a NoOp of its name, even if it is fetched.
    names = {node.name for node in graph.node if node.op != "NoOp"}
    fetch, inner = (
        {name: exact for name, exact in tensors.items() if producer(name) in names}
        for tensors in (program.fetch, program.inner)
    )
    return replace(program, graph=graph, fetch=fetch, inner=inner, shapes={})
