"""Decides from repeated trials whether one graph is slower than another beyond noise."""

import itertools
import math
import statistics


class Timings:
    """One measure, such as the latency, of several graphs that compute the same.

    A machine's speed drifts, so a trial is compared only with the others of its round.
    """

    def __init__(self) -> None:
        self._rounds: list[dict[str, float]] = []

    def add_round(self, seconds: dict[str, float]) -> None:
        """Takes the time of each graph that finished."""
        self._rounds.append(seconds)

    def median(self, graph: str) -> float:
        """Infinite for a graph that never finished."""
        times = [each[graph] for each in self._rounds if graph in each]
        return statistics.median(times or [math.inf])

    @property
    def noise(self) -> float:
        """Twice the median gap between two trials of one graph, each relative to its round."""
        gaps = []
        for a, b in itertools.combinations(self._rounds, 2):
            changes = [a[graph] / b[graph] for graph in a if graph in b]
            gaps += [abs(math.log(each / statistics.geometric_mean(changes))) for each in changes]
        return math.expm1(2 * statistics.median(gaps or [0]))

    def is_slower(self, graph: str, other: str) -> bool:
        """A graph that did not finish is slower than one that did."""
        ratios = [each.get(graph, math.inf) / each[other] for each in self._rounds if other in each]
        return statistics.median(ratios or [0]) > 1 + self.noise
