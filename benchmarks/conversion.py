"""The time and the memory that a conversion to NCHW takes, up to a million nodes."""

from growth import measure_growth
from models import CHAINS
from process import optimize_command
from tables import Verdict, header, row
from workspace import Workspace

GRAPHS = ("resnet50", *CHAINS)
CONVERT = "--layout nchw"
FLAGS = ("", CONVERT, f"--passes prune,layout {CONVERT}")
MOST_GROWTH = 13
MOST_BYTES = 2.5e9


def report(names: list[str], space: Workspace) -> list[Verdict]:
    columns = (f"`{flags}`" if flags else "Default passes" for flags in FLAGS)
    header("Time and peak memory of a conversion", "Graph", *columns)
    for name in names:
        costs = (space.grapnel(name, flags).cost for flags in FLAGS)
        row(name, *(f"{cost.seconds:.2f} s, {cost.peak_bytes / 1e6:.0f} MB" for cost in costs))

    pair = ("unrolled_100k", "unrolled_1m")
    if not set(pair) <= set(names):
        return []
    output = space.scratch / "converted.pb"
    small, large = (optimize_command(space.case(name), output, CONVERT) for name in pair)
    growth = measure_growth(small, large, space.repeats, lambda cost: cost.seconds).ratio
    peak = space.grapnel(pair[1], CONVERT).cost.peak_bytes
    return [
        Verdict(
            f"1M nodes against 100k, with `{CONVERT}`",
            f"at most {MOST_GROWTH} times the time, and under {MOST_BYTES / 1e9} GB",
            f"{growth:.1f} times, {peak / 1e9:.2f} GB",
            growth <= MOST_GROWTH and peak < MOST_BYTES,
        )
    ]
