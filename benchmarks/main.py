"""Holds Grapnel's speed against its targets, and prints Markdown tables. Exits 1 on a miss."""

import argparse
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import conversion
import cores
import latency
import memory
import scaling
import speed
from harness import tf
from harness.command import ROOT
from tables import print_verdicts
from workspace import Workspace

# Each has the names of its GRAPHS, and a function `report` that prints its table.
SECTIONS = {each.__name__: each for each in (speed, conversion, memory, scaling, latency, cores)}


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    count = len(os.sched_getaffinity(0))
    return (
        f"{model[1] if model else platform.machine()}, {count} cores, TensorFlow {tf.__version__}."
    )


def parse_arguments() -> argparse.Namespace:
    known = list(dict.fromkeys(name for each in SECTIONS.values() for name in each.GRAPHS))
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("graphs", nargs="*", default=known, help=f"some of: {' '.join(known)}")
    parser.add_argument(
        "--only", action="append", choices=SECTIONS, help="a section to run; may be repeated"
    )
    parser.add_argument(
        "--models", type=Path, default=ROOT / ".cache/models", help="where the graphs are kept"
    )
    parser.add_argument("--repeats", type=int, default=5, help="runs to take the median of")
    args = parser.parse_args()
    if unknown := [name for name in args.graphs if name not in known]:
        parser.error(f"no graph is named {unknown[0]}; choose from {', '.join(known)}")
    if args.repeats < 1:
        parser.error("--repeats must be 1 or more")
    covered = {name for each in args.only or SECTIONS for name in SECTIONS[each].GRAPHS}
    if covered.isdisjoint(args.graphs):
        parser.error(f"{args.graphs[0]} is not measured in {' or '.join(args.only)}")
    return args


def main() -> None:
    args = parse_arguments()
    print(describe_machine())
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        space = Workspace(args.models, Path(scratch), args.repeats)
        for title, section in SECTIONS.items():
            names = [name for name in section.GRAPHS if name in args.graphs]
            if names and title in (args.only or SECTIONS):
                verdicts += section.report(names, space)
    if verdicts:
        print_verdicts(verdicts)
    sys.exit(not all(verdict.met for verdict in verdicts))


if __name__ == "__main__":
    main()
