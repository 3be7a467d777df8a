"""How much longer each command takes on a graph of the same shape and ten times the size."""

import math
from pathlib import Path

from growth import Growth, measure_growth
from harness import Case
from models import SIZES
from process import Arguments, optimize_command
from scalable import SHAPES
from tables import Verdict, header, marked, row
from workspace import Workspace

GRAPHS = tuple(SHAPES)
MOST_GROWTH = 15
JOBS = ("`optimize`", "`--layout nchw`", "`verify`", "`diff`")


def _commands(case: Case, scratch: Path) -> list[Arguments]:
    output = scratch / f"{case.folder.name}.pb"
    return [
        optimize_command(case, output),
        optimize_command(case, scratch / "nchw.pb", "--layout nchw"),
        ["verify", case.path, *case.flags()],
        ["diff", case.path, output],
    ]


def _growth(small: Arguments, large: Arguments, repeats: int) -> Growth | None:
    """None for the diff of an output that was never written."""
    if large[0] == "diff" and not Path(large[2]).exists():
        return None
    return measure_growth(small, large, repeats, lambda cost: cost.cpu_seconds)


def report(names: list[str], space: Workspace) -> list[Verdict]:
    header("Processor time at 100,000 nodes, and its growth from 10,000", "Shape", *JOBS)
    ratios = {}
    for shape in names:
        small, large = (_commands(space.case(f"{shape}_{s}"), space.scratch) for s in SIZES)
        cells = []
        for job, *pair in zip(JOBS, small, large, strict=True):
            if growth := _growth(pair[0], pair[1], space.repeats):
                ratios[f"{job} on `{shape}`"] = growth.ratio
            cells.append(marked(growth.text, growth.ratio <= MOST_GROWTH) if growth else "not run")
        row(f"`{shape}`", *cells)
    worst = max(ratios, key=ratios.__getitem__)
    over = sum(ratio > MOST_GROWTH for ratio in ratios.values())
    figure = f"{ratios[worst]:.1f} times" if math.isfinite(ratios[worst]) else "out of time"
    return [
        Verdict(
            "Ten times the size in other shapes",
            f"at most {MOST_GROWTH} times the time",
            f"{over} of {len(ratios)} jobs over; worst: {figure}, {worst}",
            not over,
        )
    ]
