"""The time and the memory that the chains take, up to a million nodes."""

from models import CHAINS
from tables import Verdict, header, row
from workspace import Workspace

GRAPHS = tuple(CHAINS)
CONVERT = "--layout nchw"
MOST_GROWTH = 13
MOST_BYTES = 2.5e9


def report(names: list[str], space: Workspace) -> list[Verdict]:
    header("Chains", "Graph", "Default passes", "Peak memory", f"`{CONVERT}`", "Peak memory")
    for name in names:
        cells = []
        for flags in ("", CONVERT):
            cost = space.grapnel(name, flags).cost
            cells += [f"{cost.seconds:.2f} s", f"{cost.peak_bytes / 1e6:.0f} MB"]
        row(name, *cells)

    pair = ("unrolled_100k", "unrolled_1m")
    if not set(pair) <= set(names):
        return []
    small, large = (space.grapnel(name, CONVERT).cost for name in pair)
    growth = large.seconds / small.seconds
    return [
        Verdict(
            f"1M nodes against 100k, with `{CONVERT}`",
            f"at most {MOST_GROWTH} times the time, and under {MOST_BYTES / 1e9} GB",
            f"{growth:.1f} times, {large.peak_bytes / 1e9:.2f} GB",
            growth <= MOST_GROWTH and large.peak_bytes < MOST_BYTES,
        )
    ]
