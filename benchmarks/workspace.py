"""What the sections of one run share: its settings, its graphs, and each job's cost and output."""

from dataclasses import dataclass
from pathlib import Path

import grappler
import process
from harness import Case
from models import model_case

SECONDS_PER_JOB = 30  # A slow job is not repeated past this.


@dataclass
class Job:
    cost: process.Cost
    output: Path


class Workspace:
    def __init__(self, models: Path, scratch: Path, repeats: int):
        self.models, self.scratch, self.repeats = models, scratch, repeats
        self._ours: dict[tuple[str, str], Job] = {}
        self._theirs: dict[str, grappler.Result] = {}

    def case(self, name: str) -> Case:
        return model_case(self.models, name)

    def grapnel(self, name: str, flags: str = "") -> Job:
        if (name, flags) not in self._ours:
            output = self.scratch / f"grapnel_{len(self._ours)}.pb"
            command = process.optimize_command(self.case(name), output, flags)
            cost = process.measure(command, self.repeats, SECONDS_PER_JOB)
            self._ours[name, flags] = Job(cost, output)
        return self._ours[name, flags]

    def grappler(self, name: str) -> grappler.Result:
        if name not in self._theirs:
            output = self.scratch / f"grappler_{len(self._theirs)}.pb"
            self._theirs[name] = grappler.measure(
                self.case(name), output, self.repeats, SECONDS_PER_JOB
            )
        return self._theirs[name]
