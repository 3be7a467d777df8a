#!/usr/bin/env python3
"""Compares Grapnel's shapes with TensorFlow's on every case below the given folders.

Exits 1 if a shape contradicts TensorFlow's inference or a real run, or if fewer than 98% of the
tensors have a shape at least as precise as TensorFlow's.
"""

import argparse
import sys
from pathlib import Path

from harness import find_cases, load_graph, tf
from harness.shapes import (
    REQUIRED_PRECISION,
    Observed,
    Tally,
    against_case_runs,
    against_inference,
    inferred,
    without_annotations,
)


def describe(tally: Tally) -> str:
    return f"{tally.total} tensors, {tally.as_precise:.2%} as precise, {tally.sharper} sharper"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--no-runs", action="store_true", help="compare the inference alone")
    parser.add_argument(
        "--annotated", action="store_true", help="let TensorFlow use the files' _output_shapes"
    )
    args = parser.parse_args()

    graphs, functions, observed = Tally(), Tally(), Observed()
    for case in [case for folder in args.folders for case in find_cases(folder)]:
        graph = load_graph(case.path)
        ours = inferred(graph)
        try:
            main_graph, bodies = against_inference(
                graph if args.annotated else without_annotations(graph), ours
            )
        except (ValueError, tf.errors.OpError) as error:
            print(f"{case.name}: TensorFlow cannot import it: {str(error)[:80]!r}")
            continue
        graphs += main_graph
        functions += bodies
        print(f"{case.name}: {describe(main_graph)}", flush=True)
        faults = main_graph.faults + bodies.faults
        if case.spec["runs"] and not args.no_runs:
            seen = against_case_runs(case)
            observed.shapes += seen.shapes
            observed.values += seen.values
            observed.faults += seen.faults
            faults += seen.faults
        for fault in faults:
            print(f"  FAULT {fault}")

    for title, tally in (("Main graphs", graphs), ("Function bodies", functions)):
        print(f"{title}: {describe(tally)}, {len(tally.faults)} in conflict")
        print("  less precise:", ", ".join(f"{op} {n}" for op, n in tally.blunter.most_common(12)))
    print(f"Runs: {observed.shapes} shapes, {observed.values} values, {len(observed.faults)} wrong")
    graphs += functions
    return int(bool(graphs.faults or observed.faults) or graphs.as_precise < REQUIRED_PRECISION)


if __name__ == "__main__":
    sys.exit(main())
