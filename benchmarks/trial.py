"""Runs one graph in TensorFlow, in a process of its own.

A second session in one process would find the kernels that oneDNN compiled for the first. So each
trial is forked from a process that has imported TensorFlow and has run nothing.
"""

import multiprocessing
import os
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness import Case, load_graph, tf
from harness.runtime import as_written, session_config

BURST_SECONDS = 0.02
ENOUGH_SECONDS = 1
LIMIT_SECONDS = 10

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["harness"])  # The server finds only what is on PYTHONPATH.


def _start_runtime(config: tf.ConfigProto) -> None:
    """Pays for the thread pools and the registries, which cost the same for any graph."""
    stderr = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # No setting silences its greeting.
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        session.run(tf.negative(tf.constant(1.0)))
    os.dup2(stderr, 2)


def _serve(parent: Connection, case: Case, path: Path, optimizers: bool) -> None:
    graph, config, feeds = load_graph(path), tf.ConfigProto(), case.runs()[0]
    if not optimizers:
        graph, config = as_written(graph, respell=False), session_config()
        config.ClearField("operation_timeout_in_ms")
    _start_runtime(config)

    parent.send(None)
    start = time.perf_counter()
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(graph, name="")
    session = tf.Session(graph=imported, config=config)
    for op in case.init:
        session.run(op)
    values = session.run(case.fetch, feeds)
    parent.send((time.perf_counter() - start, values))

    while True:
        parent.recv()
        times: list[float] = []
        while sum(times) < BURST_SECONDS:
            start = time.perf_counter()
            session.run(case.fetch, feeds)
            times.append(time.perf_counter() - start)
        parent.send(times)


class Trial:
    """Has its first result once it is made, and then runs only when it is asked to.

    Raises TimeoutError if that result takes more than LIMIT_SECONDS.
    """

    def __init__(self, case: Case, path: Path, optimizers: bool):
        self._label = f"{path}, for {case.name}"
        self._times: list[float] = []
        self._child, theirs = _PROCESSES.Pipe()
        self._process = _PROCESSES.Process(
            target=_serve, args=(theirs, case, path, optimizers), daemon=True
        )
        self._process.start()
        theirs.close()
        self._receive()  # The clock has started.
        if not self._child.poll(LIMIT_SECONDS):
            self._end()
            raise TimeoutError
        self.first_seconds, self.values = self._receive()

    def _receive(self) -> Any:
        try:
            return self._child.recv()
        except EOFError:
            sys.exit(f"TensorFlow could not run {self._label}")

    def _end(self) -> None:
        self._process.kill()
        self._process.join()

    def run_burst(self) -> None:
        if sum(self._times) < ENOUGH_SECONDS:
            self._child.send(None)
            self._times += self._receive()

    def finish(self) -> float:
        """Ends the process, and returns the median time of a run."""
        self._end()
        return statistics.median(self._times)
