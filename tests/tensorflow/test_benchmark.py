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
    for graph, seconds in trials.items():
        for each in seconds:
            result.add(graph, each)
    return result


def test_a_gap_is_a_loss_only_beyond_the_noise():
    quiet = timings(before=[100, 101, 99], after=[110, 111, 109])
    assert quiet.is_slower("after", "before")
    assert not quiet.is_slower("before", "after")
    assert not timings(before=[100, 115, 85], after=[110, 125, 95]).is_slower("after", "before")


def test_one_wild_trial_does_not_hide_a_loss():
    assert timings(before=[100, 101, 300], after=[110, 111, 109]).is_slower("after", "before")


def test_a_graph_that_never_finished_is_slower():
    assert timings(before=[100, 101]).is_slower("after", "before")
