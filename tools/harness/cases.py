"""A case is a folder with a graph and a case.json. testdata/README.md lists the keys."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from harness.backend import tf
from harness.command import ROOT, interface_flags
from harness.runtime import run
from harness.values import TOLERANCE

TESTDATA = ROOT / "testdata"


class Case:
    def __init__(self, folder: Path):
        self.folder = folder
        self.name = f"{folder.parent.name}/{folder.name}"
        self.spec = json.loads((folder / "case.json").read_text())
        self.path: Path = folder / self.spec["file"]
        self.tags: list[str] = self.spec["tags"]
        self.fetch: list[str] = self.spec["fetch"]
        self.init: list[str] = self.spec.get("init", [])
        self.feeds: dict[str, Any] = self.spec.get("feeds", {})
        self.expect: dict[str, Any] = self.spec.get("expect", {})
        self.tolerance: float = self.spec.get("tolerance", TOLERANCE)

    def flags(self) -> list[str]:
        return interface_flags(self.fetch + self.init, self.feeds)

    def runs(self) -> list[dict[str, Any]]:
        """The feeds of each run: the plain ones twice, so that state shows, then each "also"."""
        rng = np.random.RandomState(0)
        runs = []
        overrides: list[dict[str, Any]] = [{}, {}, *self.spec.get("also", [])]
        for override in overrides:
            feeds = {}
            for name, feed in self.feeds.items():
                value = override.get(name, feed.get("value"))
                if value is None:
                    value = rng.uniform(feed["low"], feed["high"], feed["shape"])
                value = np.array(value).astype(tf.as_dtype(feed["dtype"]).as_numpy_dtype)
                feeds[name] = (
                    value.reshape(feed["shape"]) if value.ndim else np.full(feed["shape"], value)
                )
            runs.append(feeds)
        return runs

    def execute(self, graph: tf.GraphDef | Path | None = None) -> list[list[Any]]:
        """The results of this case's runs, on its own graph or on another."""
        source = self.path if graph is None else graph
        return run(source, self.fetch, self.runs(), init=self.init, respell="large" in self.tags)


def find_cases(folder: Path = TESTDATA) -> list[Case]:
    return [Case(path.parent) for path in sorted(folder.rglob("case.json"))]
