"""Decides from repeated trials whether one graph is slower than another beyond noise."""

import itertools
import math
import statistics
from collections import defaultdict


class Timings:
    """One measure, such as the latency, of several graphs that compute the same."""

    def __init__(self) -> None:
        self._seconds: dict[str, list[float]] = defaultdict(list)

    def add(self, graph: str, seconds: float) -> None:
        self._seconds[graph].append(seconds)

    def median(self, graph: str) -> float:
        """Infinite for a graph that never finished."""
        return statistics.median(self._seconds.get(graph, [math.inf]))

    @property
    def noise(self) -> float:
        """Twice the median gap between two trials of one graph, as a fraction of the faster."""
        pairs = (itertools.combinations(each, 2) for each in self._seconds.values())
        gaps = [max(pair) / min(pair) - 1 for pair in itertools.chain(*pairs)]
        return 2 * statistics.median(gaps or [0])

    def is_slower(self, graph: str, other: str) -> bool:
        return self.median(graph) > self.median(other) * (1 + self.noise)
