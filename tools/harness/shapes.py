"""Holds `grapnel inspect --shapes` against TensorFlow's own inference, and against real runs."""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from tensorflow.python.framework.function_def_to_graph import function_def_to_graph

from harness.backend import tf
from harness.cases import Case
from harness.command import grapnel_json
from harness.graphs import load_graph, save_graph
from harness.respell import runnable_on_cpu
from harness.runtime import Feeds, session_config

REQUIRED_PRECISION = 0.98


@dataclass
class Tally:
    """Counts of tensors. A fault is a shape that contradicts TensorFlow's."""

    total: int = 0
    sharper: int = 0
    blunter: Counter[str] = field(default_factory=Counter)  # By op.
    faults: list[str] = field(default_factory=list)

    def __iadd__(self, other: "Tally") -> "Tally":
        self.total += other.total
        self.sharper += other.sharper
        self.blunter += other.blunter
        self.faults += other.faults
        return self

    @property
    def as_precise(self) -> float:
        return 1 - self.blunter.total() / max(self.total, 1)

    def add(self, tensor: tf.Tensor, dims: list[int] | None) -> None:
        ours, theirs = as_shape(dims), tensor.shape
        self.total += 1
        if not ours.is_compatible_with(theirs):
            self.faults.append(f"{tensor.name} ({tensor.op.type}) is {ours}, not {theirs}")
        elif not ours.is_subtype_of(theirs):
            self.blunter[tensor.op.type] += 1
        elif not theirs.is_subtype_of(ours):
            self.sharper += 1


def as_shape(dims: list[int] | None) -> tf.TensorShape:
    return tf.TensorShape(None if dims is None else [None if d < 0 else d for d in dims])


def inferred(graph: tf.GraphDef, feeds: Iterable[str] = ()) -> dict[str, Any]:
    """What `grapnel inspect --shapes` says."""
    with tempfile.TemporaryDirectory() as folder:
        path = save_graph(graph, Path(folder) / "graph.pb")
        return grapnel_json("inspect", path, "--shapes", *(f"--feed={name}" for name in feeds))


def without_annotations(graph: tf.GraphDef) -> tf.GraphDef:
    """A copy without `_output_shapes`, which TensorFlow would take on trust."""
    result = tf.GraphDef()
    result.CopyFrom(graph)
    for nodes in (result.node, *(function.node_def for function in result.library.function)):
        for node in nodes:
            node.attr.pop("_output_shapes", None)
    return result


def _tally(graph: tf.Graph, shapes: dict[str, Any]) -> Tally:
    tally = Tally()
    for op in graph.get_operations():
        for tensor in op.outputs:
            tally.add(tensor, shapes.get(tensor.name))
    return tally


def against_inference(graph: tf.GraphDef, ours: dict[str, Any]) -> tuple[Tally, Tally]:
    """For the main graph, and for the bodies of its functions."""
    in_functions = Tally()
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(graph, name="")
        for function in graph.library.function:
            shapes = ours["function_shapes"].get(function.signature.name)
            if shapes:
                in_functions += _tally(function_def_to_graph(function), shapes)
    return _tally(imported, ours["shapes"]), in_functions


def _traced_shapes(metadata: tf.RunMetadata) -> Iterable[tuple[str, tf.TensorShape]]:
    for device in metadata.step_stats.dev_stats:
        for stats in device.node_stats:
            for output in stats.output:
                # TensorFlow declares a container's handle as a pair, and makes a scalar.
                if output.tensor_description.dtype != tf.resource.as_datatype_enum:
                    name = f"{stats.node_name}:{output.slot}"
                    yield name, tf.TensorShape(output.tensor_description.shape)


def _value_checks(graph: tf.Graph, values: dict[str, Any], seen: set[str]) -> list[tf.Operation]:
    """Asserts next to the tensors, so that they run on every trip of a loop that has them."""
    checks = []
    for name in sorted(seen & values.keys()):
        tensor = graph.get_tensor_by_name(name)
        if tensor.op.type == "Const":
            continue
        known = [value is not None for value in values[name]]
        claimed = np.array([value or 0 for value in values[name]], np.int64)
        with graph.control_dependencies([tensor]):
            actual = tf.cast(tf.reshape(tensor, [-1]), tf.int64) * np.array(known, np.int64)
            holds = tf.reduce_all(tf.equal(actual, claimed))
            message = f"{name} is not {values[name]}"
            checks.append(tf.raw_ops.Assert(condition=holds, data=[message, tensor]))
    return checks


@dataclass
class Observed:
    shapes: int = 0
    values: int = 0
    faults: list[str] = field(default_factory=list)


def against_runs(
    session: tf.Session, ours: dict[str, Any], fetch: Sequence[str], runs: Sequence[Feeds]
) -> Observed:
    """Checks every tensor that the runs compute, those in loops and in inlined functions too."""
    # The trace does not name the function that a node is from, so any namesake may fit.
    namesakes = defaultdict(list)
    for shapes in (ours["shapes"], *ours["function_shapes"].values()):
        for name, dims in shapes.items():
            namesakes[name].append(as_shape(dims))

    seen, faults = set(), set()
    for feeds in runs:
        metadata = tf.RunMetadata()
        options = tf.RunOptions(trace_level=tf.RunOptions.SOFTWARE_TRACE)
        session.run(list(fetch), dict(feeds), options, metadata)
        for name, shape in _traced_shapes(metadata):
            inlined = re.fullmatch(r".*/(?:body|cond|then|else|branch\d+)/_\d+/(.*)", name)
            # TensorFlow optimizes a function that it does not inline, which reuses names and ports.
            if not inlined and name not in ours["shapes"]:
                continue
            claims = namesakes.get(inlined[1] if inlined else name, [])
            if claims:
                seen.add(name)
                if not any(claim.is_compatible_with(shape) for claim in claims):
                    faults.add(f"{name} had the shape {shape}, not {claims[0]}")

    checks = _value_checks(session.graph, ours["values"], seen)
    for feeds in runs if checks else ():
        try:
            session.run([*fetch, *checks], dict(feeds))
        except tf.errors.InvalidArgumentError as error:
            faults.add(error.message)
    return Observed(len(seen), len(checks), sorted(faults))


def against_case_runs(case: Case) -> Observed:
    graph = load_graph(case.path)
    with tf.Graph().as_default(), tf.Session(config=session_config()) as session:
        if case.path.is_dir():
            tags = case.spec.get("saved_model_tags", ["serve"])
            tf.saved_model.loader.load(session, tags, str(case.path), clear_devices=True)
        else:
            tf.import_graph_def(runnable_on_cpu(graph, "large" in case.tags), name="")
        for op in case.init:
            session.run(op)
        return against_runs(session, inferred(graph, case.feeds), case.fetch, case.runs()[1:])
