"""Reads and writes graphs, and answers what is in one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from harness.backend import saved_model_pb2, tf

CHANNELS_FIRST = (b"NCHW", b"NCDHW")
CONVOLUTIONS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative", "_FusedConv2D", "_FusedDepthwise")


def parse_graph(text: str) -> tf.GraphDef:
    return text_format.Parse(text, tf.GraphDef())


def load_graph(path: Path) -> tf.GraphDef:
    """The GraphDef in a .pb, a .pbtxt, a .meta, an event file or a SavedModel's folder."""
    if path.is_dir():
        model = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
        return model.meta_graphs[0].graph_def
    if path.suffix == ".meta":
        return tf.MetaGraphDef.FromString(path.read_bytes()).graph_def
    if path.suffix == ".tfevents":
        events = tf.train.summary_iterator(str(path))
        return tf.GraphDef.FromString(next(event.graph_def for event in events if event.graph_def))
    if path.suffix == ".pbtxt":
        return parse_graph(path.read_text())
    return tf.GraphDef.FromString(path.read_bytes())


def save_graph(graph: tf.GraphDef, path: Path) -> Path:
    if path.suffix == ".pbtxt":
        path.write_text(text_format.MessageToString(graph))
    else:
        path.write_bytes(graph.SerializeToString())
    return path


def producer(tensor: str) -> str:
    """The node in "node", "node:1", "node:output:0" or "^node"."""
    return tensor.lstrip("^").partition(":")[0]


def is_channels_first(node: tf.NodeDef) -> bool:
    return "data_format" in node.attr and node.attr["data_format"].s in CHANNELS_FIRST


def called_functions(callers: Iterable[tf.NodeDef], functions: Mapping[str, Any]) -> list[Any]:
    """The functions that the nodes call, directly or through other functions."""
    found = {}
    pending = list(callers)
    while pending:
        node = pending.pop()
        named = [f.name for attr in node.attr.values() for f in (attr.func, *attr.list.func)]
        for name in (node.op, *named):
            if name in functions and name not in found:
                found[name] = functions[name]
                pending += functions[name].node_def
    return list(found.values())


class Graph:
    """A GraphDef as a test sees it. All counts cover the bodies of functions too."""

    def __init__(self, graph_def: tf.GraphDef):
        self.graph_def = graph_def
        self.functions = {f.signature.name: f for f in graph_def.library.function}
        self.nodes = [*graph_def.node, *(n for f in self.functions.values() for n in f.node_def)]
        self.ops = Counter(node.op for node in self.nodes)

    def node(self, name: str) -> tf.NodeDef:
        return {node.name: node for node in self.graph_def.node}[name]

    def find(self, *ops: str) -> list[tf.NodeDef]:
        return [node for node in self.nodes if node.op in ops]

    @property
    def convolutions(self) -> list[tf.NodeDef]:
        """Convolutions of all kinds, and their gradients."""
        return [node for node in self.nodes if node.op.startswith(CONVOLUTIONS)]

    @property
    def channels_first(self) -> list[tf.NodeDef]:
        return [node for node in self.nodes if is_channels_first(node)]

    @cached_property
    def loop_ops(self) -> Counter[str]:
        """The ops that run once per iteration: in v1 frames, and in whatever a While calls."""
        inside = self._nodes_in_frames()
        callers = inside + self.find("While", "StatelessWhile")
        inside += [n for f in called_functions(callers, self.functions) for n in f.node_def]
        return Counter(node.op for node in inside)

    def _nodes_in_frames(self) -> list[tf.NodeDef]:
        readers = defaultdict(list)
        for node in self.graph_def.node:
            for tensor in node.input:
                readers[producer(tensor)].append(node)
        pending = [node for node in self.graph_def.node if not node.input]
        depth = {node.name: 0 for node in pending}
        while pending:
            node = pending.pop()
            below = depth[node.name] - (node.op in ("Exit", "RefExit"))
            for reader in readers[node.name]:
                if reader.name not in depth:
                    depth[reader.name] = below + (reader.op in ("Enter", "RefEnter"))
                    pending.append(reader)
        return [node for node in self.graph_def.node if depth.get(node.name, 0) > 0]
