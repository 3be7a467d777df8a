"""What the benchmark's figures rest on: its graphs are real work, and its verdicts can fail."""

import pytest

import scalable
from harness import Graph, check
from timings import Timings


@pytest.mark.parametrize("shape", scalable.SHAPES)
def test_a_shape_runs_and_gives_the_passes_work(shape):
    graph, spec = scalable.build(shape, 100)
    assert 80 <= len(Graph(graph).nodes) <= 130
    result = check(spec["fetch"], "--layout nchw", graph=graph, feeds={"n": 2}, respell=True)
    assert result.passes() > {"layout"}


def timings(**trials):
    result = Timings()
    for seconds in zip(*trials.values(), strict=True):
        result.add_round(dict(zip(trials, seconds, strict=True)))
    return result


def test_a_gap_is_a_loss_only_beyond_the_noise():
    quiet = timings(before=[100, 101, 99], after=[110, 111, 109])
    assert quiet.is_slower("after", "before")
    assert not quiet.is_slower("before", "after")
    assert not timings(before=[100, 115, 85], after=[110, 95, 125]).is_slower("after", "before")


def test_a_drift_of_the_machine_does_not_hide_a_loss():
    assert timings(before=[100, 200, 300], after=[110, 221, 329]).is_slower("after", "before")


def test_a_graph_that_never_finished_is_slower():
    assert timings(before=[100, 101]).is_slower("after", "before")
    assert not timings(after=[100, 101]).is_slower("after", "before")
