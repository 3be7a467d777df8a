"""How much longer a command takes on a large graph than on a small one."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from process import Arguments, Cost, OutOfTime, measure, run_once

GIVE_UP_GROWTH = 40  # So that a quadratic job does not hold up the rest.
SMALL_CPU_LIMIT = 10


@dataclass
class Growth:
    ratio: float  # Infinite if a command was stopped.
    text: str


def measure_growth(
    small: Arguments, large: Arguments, rounds: int, seconds: Callable[[Cost], float]
) -> Growth:
    """The sizes take turns, so that a drift in the machine's speed cancels."""
    times, ratios = [], []
    for _ in range(rounds):
        try:
            before = measure(small, 3, math.inf, SMALL_CPU_LIMIT)
        except OutOfTime:
            return Growth(math.inf, f"over {SMALL_CPU_LIMIT} s when small")
        limit = math.ceil(GIVE_UP_GROWTH * before.cpu_seconds) + 1
        try:
            times.append(seconds(run_once(large, limit)))
        except OutOfTime:
            return Growth(math.inf, f"over {limit} s, {limit / before.cpu_seconds:.0f}x")
        ratios.append(times[-1] / seconds(before))
    ratio = statistics.median(ratios)
    return Growth(ratio, f"{statistics.median(times):.2f} s, {ratio:.1f}x")
