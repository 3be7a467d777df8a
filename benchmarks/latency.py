"""How fast TensorFlow runs Grapnel's output, beside the input and Grappler's output."""

import math
import statistics
import sys

from harness import mismatch
from models import NETWORKS, STORED
from tables import Verdict, header, marked, row
from timings import Timings
from trial import Trial
from workspace import Workspace

GRAPHS = (*NETWORKS, *STORED)
INPUT, OURS, THEIRS = "the input", "Grapnel's output", "Grappler's output"
LEAST_ROUNDS = 3
MOST_ROUNDS = 9  # Only for an output that looks slower.
BURSTS = 5


class Race:
    """The three forms of one graph, with TensorFlow's own optimizers on or off."""

    def __init__(self, name: str, optimizers: bool, space: Workspace):
        self.case, self.optimizers = space.case(name), optimizers
        self.paths = {
            INPUT: self.case.path,
            OURS: space.grapnel(name).output,
            THEIRS: space.grappler(name).output,
        }
        self.measures = {"latency": Timings(), "first result": Timings()}

    def run_round(self, number: int) -> None:
        """The forms take turns, so that a change in the machine's speed hits them alike."""
        order, trials = list(self.paths), {}
        for i in range(len(order)):
            form = order[(number + i) % len(order)]
            try:
                trials[form] = Trial(self.case, self.paths[form], self.optimizers)
            except TimeoutError:
                del self.paths[form]
        for _ in range(BURSTS):
            for trial in trials.values():
                trial.run_burst()
        self.measures["latency"].add_round({f: t.finish() for f, t in trials.items()})
        self.measures["first result"].add_round({f: t.first_seconds for f, t in trials.items()})
        if INPUT in trials and OURS in trials:
            wanted, got = [trials[INPUT].values], [trials[OURS].values]
            if found := mismatch(self.case.fetch, wanted, got, self.case.tolerance):
                sys.exit(f"{self.case.name}: {OURS} computes other values: {found}")

    def losses(self) -> dict[str, str]:
        """Each measure by which Grapnel's output is slower, with the fastest form."""
        best = {m: min(INPUT, THEIRS, key=t.median) for m, t in self.measures.items()}
        return {m: form for m, form in best.items() if self.measures[m].is_slower(OURS, form)}

    def run(self) -> None:
        for number in range(MOST_ROUNDS):
            if number >= LEAST_ROUNDS and not self.losses():
                return
            self.run_round(number)


def _milliseconds(seconds: float) -> str:
    if math.isinf(seconds):
        return "stopped"
    return f"{seconds * 1e3:.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"


def _cells(timings: Timings, met: bool) -> list[str]:
    before, ours, theirs = (_milliseconds(timings.median(f)) for f in (INPUT, OURS, THEIRS))
    return [before, marked(ours, met), theirs, f"{timings.noise:.0%}"]


def report(names: list[str], space: Workspace) -> list[Verdict]:
    columns, losses, noises = ("Grapnel", "Grappler", "Noise"), [], []
    for optimizers, state in ((True, "on"), (False, "off")):
        title = f"Milliseconds in TensorFlow, with its own optimizers {state}"
        header(title, "Graph", "Latency: input", *columns, "First result: input", *columns)
        for name in names:
            race = Race(name, optimizers, space)
            race.run()
            lost = race.losses()
            noises += [timings.noise for timings in race.measures.values()]
            row(name, *(c for m, t in race.measures.items() for c in _cells(t, m not in lost)))
            losses += [f"{f} beats it on {name} ({m}, optimizers {state})" for m, f in lost.items()]
    result = f"slower in {len(losses)} of {len(noises)}"
    result += f", at a median noise of {statistics.median(noises):.0%}"
    return [
        Verdict(
            "The outputs' latency and time to a first result",
            "never slower beyond noise",
            "; ".join([result, *losses]),
            not losses,
        )
    ]
