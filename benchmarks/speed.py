"""Grapnel's whole process beside Grappler's OptimizeGraph: the time, and the nodes that remain."""

import statistics
from pathlib import Path

from harness import Graph, load_graph
from models import NETWORKS
from tables import Verdict, header, row
from workspace import Workspace

CHAIN = "unrolled_100k"
GRAPHS = (*NETWORKS, "unrolled_10k", CHAIN)
LEAST_ON_NETWORKS = 5
LEAST_ON_CHAIN = 30


def _nodes(path: Path) -> int:
    return len(Graph(load_graph(path)).nodes)


def _verdict(measure: str, factor: float, least: int) -> Verdict:
    target = f"{least} times Grappler's speed or more"
    return Verdict(measure, target, f"{factor:.1f} times", factor >= least)


def report(names: list[str], space: Workspace) -> list[Verdict]:
    header(
        "Time and nodes with the default passes",
        *("Graph", "Grapnel", "Grappler", "Times faster"),
        *("Nodes: input", "Grapnel", "Grappler", "Ratio"),
    )
    factors, shares = {}, {}
    for name in names:
        ours, theirs = space.grapnel(name), space.grappler(name)
        nodes = [_nodes(path) for path in (space.case(name).path, ours.output, theirs.output)]
        factors[name], shares[name] = theirs.seconds / ours.cost.seconds, nodes[1] / nodes[2]
        times = f"{ours.cost.seconds:.3f} s", f"{theirs.seconds:.2f} s", f"{factors[name]:.1f}"
        row(name, *times, *nodes, f"{shares[name]:.2f}")

    verdicts = []
    if networks := [name for name in names if name in NETWORKS]:
        measure = "The networks, geometric mean"
        factor = statistics.geometric_mean(factors[name] for name in networks)
        share = statistics.geometric_mean(shares[name] for name in networks)
        row(measure, "", "", f"{factor:.1f}", "", "", "", f"{share:.2f}")
        verdicts.append(_verdict(measure, factor, LEAST_ON_NETWORKS))
    if CHAIN in factors:
        verdicts.append(_verdict("The 100k-node chain", factors[CHAIN], LEAST_ON_CHAIN))
    return verdicts
