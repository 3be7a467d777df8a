"""Times Grapnel's whole process beside Grappler's OptimizeGraph, and prints Markdown tables."""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Case, Graph, load_graph, tf
from harness.command import GRAPNEL, ROOT

# isort: split
from models import CHAINS, NETWORKS, model_case
from tensorflow.core.protobuf import device_properties_pb2, rewriter_config_pb2
from tensorflow.python.grappler import cluster, tf_optimizer

CONVERT_ONLY = "--passes prune,layout --layout nchw"
CONVERT = "--layout nchw"
CONVERSIONS = ("resnet50", *CHAINS)
TOO_LARGE_FOR_GRAPPLER = "unrolled_1m"
SECONDS_PER_MEASUREMENT = 20  # A slow job is not repeated past this.


@dataclass
class Measurement:
    seconds: float
    nodes: int
    peak_bytes: int = 0


def time_grapnel(case: Case, flags: str, repeats: int) -> Measurement:
    """The whole process. GNU time starts it, since our own child would inherit our peak memory."""
    times: list[float] = []
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        output, usage = Path(folder) / "out.pb", Path(folder) / "usage"
        command = ["/usr/bin/time", "-f", "%M", "-o", str(usage), str(GRAPNEL), "optimize"]
        command += [str(case.path), "-o", str(output), *case.flags(), *flags.split()]
        while len(times) < repeats and sum(times) < SECONDS_PER_MEASUREMENT:
            output.unlink(missing_ok=True)
            start = time.perf_counter()
            done = subprocess.run(command, capture_output=True, text=True)
            times.append(time.perf_counter() - start)
            if done.returncode != 0:
                sys.exit(f"{case.name}: exit {done.returncode}\n{done.stderr}")
            peaks.append(int(usage.read_text()) * 1024)
        nodes = len(Graph(load_graph(output)).nodes)
    return Measurement(statistics.median(times), nodes, max(peaks))


def time_grappler(case: Case, repeats: int) -> Measurement:
    """OptimizeGraph alone. Fusion is off, so that both tools write portable ops."""
    meta = tf.MetaGraphDef(graph_def=load_graph(case.path))
    meta.collection_def["train_op"].node_list.value.extend(case.fetch)
    for name, feed in case.feeds.items():
        info = meta.signature_def["feeds"].inputs[name]
        info.name, info.dtype = name, tf.as_dtype(feed["dtype"]).as_datatype_enum
    config = tf.ConfigProto()
    options = config.graph_options.rewrite_options
    options.min_graph_nodes = -1
    options.remapping = rewriter_config_pb2.RewriterConfig.OFF
    options.fail_on_optimizer_errors = True
    device = device_properties_pb2.NamedDevice(name="/job:localhost/replica:0/task:0/device:CPU:0")
    device.properties.type = "CPU"
    device.properties.num_cores, device.properties.frequency = 60, 1000
    machine = cluster.Cluster(devices=[device])
    times: list[float] = []
    while len(times) < repeats and sum(times) < SECONDS_PER_MEASUREMENT:
        start = time.perf_counter()
        result = tf_optimizer.OptimizeGraph(config, meta, verbose=False, cluster=machine)
        times.append(time.perf_counter() - start)
    return Measurement(statistics.median(times), len(Graph(result).nodes))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))


def cost_cells(case: Case, ours: Measurement, theirs: Measurement | None) -> list[str]:
    return [
        f"{ours.seconds:.3f} s",
        f"{theirs.seconds:.2f} s" if theirs else "not run",
        f"{theirs.seconds / ours.seconds:.1f}" if theirs else "",
        f"{ours.peak_bytes / 1e6:.0f} MB",
        f"{ours.peak_bytes / case.path.stat().st_size:.2f}",
    ]


COST_COLUMNS = ("Grapnel", "Grappler", "Times faster", "Peak memory", "Memory / file")


def print_defaults(cases: dict[str, Case], peer: dict[str, Measurement], repeats: int) -> None:
    ours = {name: time_grapnel(case, "", repeats) for name, case in cases.items()}
    networks = [name for name in cases if name in NETWORKS]
    mean_of = f"Geometric mean of {len(networks)} networks"

    header("Time and memory with the default passes", "Graph", "File", *COST_COLUMNS)
    for name, case in cases.items():
        size = f"{case.path.stat().st_size / 1e6:.1f} MB"
        row(name, size, *cost_cells(case, ours[name], peer.get(name)))
    if networks:
        mean = statistics.geometric_mean(peer[n].seconds / ours[n].seconds for n in networks)
        row(mean_of, "", "", "", f"{mean:.1f}", "", "")

    header("Nodes with the default passes", "Graph", "Input", "Grapnel", "Grappler", "Ratio")
    for name, theirs in peer.items():
        before, nodes = len(Graph(load_graph(cases[name].path)).nodes), ours[name].nodes
        row(name, before, nodes, theirs.nodes, f"{nodes / theirs.nodes:.2f}")
    if networks:
        mean = statistics.geometric_mean(ours[n].nodes / peer[n].nodes for n in networks)
        row(mean_of, "", "", "", f"{mean:.2f}")


def print_conversions(cases: dict[str, Case], peer: dict[str, Measurement], repeats: int) -> None:
    for flags in (CONVERT_ONLY, CONVERT):
        header(f"`{flags}`, beside Grappler's default passes", "Graph", *COST_COLUMNS)
        ours = {n: time_grapnel(cases[n], flags, repeats) for n in CONVERSIONS if n in cases}
        for name, measurement in ours.items():
            row(name, *cost_cells(cases[name], measurement, peer.get(name)))
        if "unrolled_100k" in ours and "unrolled_1m" in ours:
            growth = ours["unrolled_1m"].seconds / ours["unrolled_100k"].seconds
            print(f"\nA million nodes take {growth:.1f} times as long as 100,000.")


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return (
        f"{model[1] if model else platform.machine()}, {cores} cores, TensorFlow {tf.__version__}."
    )


def main() -> None:
    known = [*NETWORKS, *CHAINS]
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("graphs", nargs="*", default=known, help=f"some of: {' '.join(known)}")
    parser.add_argument("--models", type=Path, default=ROOT / ".cache/models", help="their folder")
    parser.add_argument("--repeats", type=int, default=5, help="runs to take the median of")
    args = parser.parse_args()
    if unknown := [name for name in args.graphs if name not in known]:
        parser.error(f"no graph is named {unknown[0]}; choose from {', '.join(known)}")
    if args.repeats < 1:
        parser.error("--repeats must be 1 or more")

    cases = {name: model_case(args.models, name) for name in args.graphs}
    time_grappler(Case(ROOT / "testdata/layout/volume_unet"), 1)  # Pays Grappler's start-up.
    peer = {}
    for name, case in cases.items():
        if name != TOO_LARGE_FOR_GRAPPLER:
            print(f"Timing Grappler on {name}", file=sys.stderr)
            peer[name] = time_grappler(case, args.repeats)
    print(describe_machine())
    print_defaults(cases, peer, args.repeats)
    if any(name in cases for name in CONVERSIONS):
        print_conversions(cases, peer, args.repeats)


if __name__ == "__main__":
    main()
