"""Shrinks a program on which Grapnel fails, and finds the rewrite at fault."""

import bisect
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fuzz.oracle import Fault, command_flags, execute, find_fault, run_grapnel
from fuzz.program import Program
from harness import save_graph, tf
from harness.graphs import called_functions, producer

MAX_REWRITES = 4096


def _pruned(program: Program) -> Program:
    nodes = {node.name: node for node in program.graph.node}
    kept: set[str] = set()
    pending = [producer(name) for name in (*program.fetch, *program.init)]
    while pending:
        if (name := pending.pop()) not in kept:
            kept.add(name)
            pending += map(producer, nodes[name].input)
    graph = tf.GraphDef(versions=program.graph.versions)
    graph.node.extend(node for name, node in nodes.items() if name in kept)
    for node in graph.node:
        node.attr.pop("_class", None)
    functions = {f.signature.name: f for f in program.graph.library.function}
    graph.library.function.extend(called_functions(graph.node, functions))
    return replace(
        program,
        graph=graph,
        feeds={k: v for k, v in program.feeds.items() if producer(k) in kept},
        settings={k: v for k, v in program.settings.items() if producer(k) in kept},
        fixed_shapes=[name for name in program.fixed_shapes if producer(name) in kept],
        inner={k: v for k, v in program.inner.items() if producer(k) in kept},
    )


def _one_fetch(program: Program) -> Iterator[Program]:
    for name, exact in (program.inner | program.fetch).items():
        if name not in program.feeds:
            yield replace(program, fetch={name: exact})


def _cut_at(program: Program, name: str) -> Program:
    """With a Placeholder, fed what it computed, in place of the tensor's node."""
    values = [run[0] for run in execute(program.graph, replace(program, fetch={name: True}))]
    graph = tf.GraphDef()
    graph.CopyFrom(program.graph)
    node = next(node for node in graph.node if node.name == producer(name))
    node.CopyFrom(tf.NodeDef(name=node.name, op="Placeholder"))
    node.attr["dtype"].type = tf.as_dtype(values[0].dtype).as_datatype_enum
    node.attr["shape"].shape.CopyFrom(tf.TensorShape(values[0].shape).as_proto())
    return replace(program, graph=graph, feeds=program.feeds | {name: values})


def reduce(program: Program, fault: Fault) -> tuple[Program, Fault]:
    """Fetches the first tensor that shows the fault, then feeds the last ones that keep it."""

    def adopt(candidate: Program) -> bool:
        nonlocal program, fault
        candidate = _pruned(candidate)
        try:
            found = find_fault(candidate, [fault.flags], stable=not fault.shows_in_a_run)
        except tf.errors.OpError:
            return False
        if found is None or found.kind != fault.kind:
            return False
        program, fault = candidate, found
        return True

    if not any(adopt(candidate) for candidate in _one_fetch(program)):
        for name in list(program.fetch):
            if len(program.fetch) > 1:
                adopt(replace(program, fetch={k: v for k, v in program.fetch.items() if k != name}))
    for name in reversed(list(program.inner)):
        untouchable = name in program.feeds or name in program.fetch or not name.endswith(":0")
        if name in program.inner and not untouchable:
            adopt(_cut_at(program, name))
    return program, fault


def blame(program: Program, fault: Fault) -> str:
    """The first rewrite after which the output is wrong, by bisection with --max-rewrites."""

    def flags(limit: int) -> list[str]:
        return [*fault.flags, f"--max-rewrites={limit}"]

    def fails(limit: int) -> bool:
        return find_fault(program, [flags(limit)], stable=False) is not None

    limit = bisect.bisect_left(range(MAX_REWRITES), True, key=fails)
    with tempfile.TemporaryDirectory() as folder:
        source = save_graph(program.graph, Path(folder) / "in.pb")
        log = run_grapnel(source, source.with_name("out.pb"), command_flags(program) + flags(limit))
    said = " ".join(re.findall(r"Rewrite .*", log))
    return f"first wrong with --max-rewrites {limit}. {said}"
