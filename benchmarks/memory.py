"""The peak memory on the networks, against a bound that grows with the file."""

from models import NETWORKS
from tables import Verdict, header, marked, row
from workspace import Workspace

GRAPHS = tuple(NETWORKS)
TIMES_THE_FILE = 2.2
EXTRA_BYTES = 30e6


def report(names: list[str], space: Workspace) -> list[Verdict]:
    header("Memory with the default passes", "Graph", "File", "Peak memory", "Bound")
    shares = {}
    for name in names:
        size, peak = space.case(name).path.stat().st_size, space.grapnel(name).cost.peak_bytes
        bound = TIMES_THE_FILE * size + EXTRA_BYTES
        shares[name] = peak / bound
        cells = [f"{figure / 1e6:.0f} MB" for figure in (size, peak, bound)]
        row(name, cells[0], marked(cells[1], peak <= bound), cells[2])
    worst = max(names, key=shares.__getitem__)
    return [
        Verdict(
            "Peak memory on the networks",
            f"at most {TIMES_THE_FILE} times the file, plus {EXTRA_BYTES / 1e6:.0f} MB",
            f"worst: {shares[worst]:.0%} of that, on {worst}",
            shares[worst] <= 1,
        )
    ]
