"""Random tangles of branches, loops, calls and control edges, in which counters show what ran."""

import os
import random

import pytest
from tensorflow.python.ops import control_flow_ops

from harness import control_flow_v2, optimize, tf
from harness.command import check_stable, interface_flags
from harness.runtime import session_config

FIRST_SEED, SEEDS = (int(n) for n in os.environ.get("GRAPNEL_TANGLES", "0,12").split(","))
COUNTERS = 4


class Tangle:
    """All values are int32 scalars. Counters only add up, so no result depends on a race."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.inputs = [tf.placeholder(tf.int32, [], name=f"in{i}") for i in range(3)]
        self.predicates = [tf.placeholder(tf.bool, [], name=f"p{i}") for i in range(2)]
        self.counters = [tf.Variable(0, use_resource=True) for _ in range(COUNTERS)]
        self.functional = self.rng.random() < 0.4

    def predicate(self, pool):
        choices = [
            lambda: self.rng.choice(self.predicates),
            lambda: self.rng.choice(self.predicates),
            lambda: tf.constant(self.rng.random() < 0.5),
            lambda: tf.equal(self.rng.choice(pool) % 2, 0),
        ]
        return self.rng.choice(choices)()

    def block(self, pool, depth, results):
        pool = list(pool)
        for _ in range(self.rng.randint(0, 4) if depth else 10):
            with tf.control_dependencies(self.rng.choices(pool, k=self.rng.choice([0, 0, 1, 2]))):
                pool += self.step(pool, depth)
        return [self.rng.choice(pool[-3:] + pool) for _ in range(results)]

    def step(self, pool, depth):
        a, b = self.rng.choice(pool), self.rng.choice(pool)
        steps = [
            lambda: [tf.constant(self.rng.randint(0, 2))],
            lambda: [tf.identity(a)],
            lambda: [a + b],
            lambda: [tf.negative(a)],
            lambda: tf.identity_n([a, b]),
            lambda: self.after(tf.group(a, b), pool),
            lambda: self.count(a, pool),
            lambda: self.count(a, pool),
            lambda: self.bare_branch(a, pool),
        ]
        if depth < 3:
            steps += [
                lambda each=each: each(pool, depth + 1)
                for each in (self.cond, self.cond, self.loop, self.call)
            ]
        return self.rng.choice(steps)()

    def after(self, op, pool):
        with tf.control_dependencies([op]):
            return [
                tf.identity(self.rng.choice(pool)) if self.rng.random() < 0.5 else tf.constant(1)
            ]

    def count(self, amount, pool):
        update = self.rng.choice(self.counters).assign_add(amount % 7 + 1, read_value=False)
        return self.after(update, pool)

    def bare_branch(self, value, pool):
        if tf.get_default_graph().building_function:
            return []
        sides = control_flow_ops.switch(value, self.predicate(pool))
        sides = [
            side + self.rng.choice(pool) if self.rng.random() < 0.5 else side for side in sides
        ]
        return list(control_flow_ops.merge(sides))

    def cond(self, pool, depth):
        def branch():
            return [tf.identity(value) for value in self.block(pool, depth, 2)]

        return tf.cond(self.predicate(pool), branch, branch)

    def loop(self, pool, depth):
        trips = self.rng.choice([0, 2, self.rng.choice(pool) % 3])

        def body(same, i, *state):
            return [same, i + 1, *self.block([*pool, same, i, *state], depth, 2)]

        start = [self.rng.choice(pool), tf.constant(0), *self.rng.choices(pool, k=2)]
        return tf.while_loop(lambda _, i, *__: i < trips, body, start)

    def call(self, pool, depth):
        attrs = {"_noinline": True} if self.rng.random() < 0.3 else None

        @tf.function(autograph=False, experimental_attributes=attrs)
        def function(*args):
            return self.block(args, depth + 1, 2)

        calls = [function(*self.rng.choices(pool, k=2)) for _ in range(self.rng.randint(1, 2))]
        return [value for results in calls for value in results]


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS))
def test_the_same_effects_run(seed, default_graph):
    tangle = Tangle(seed)
    with control_flow_v2(tangle.functional):
        y = tf.add_n(tangle.block(tangle.inputs, 0, 6), name="y")
    totals = tf.stack([counter.read_value() for counter in tangle.counters], name="totals")
    init = tf.variables_initializer(tangle.counters)
    graph = default_graph.as_graph_def()
    runs = [
        {"p0:0": bool(k & 1), "p1:0": bool(k & 2), "in0:0": k, "in1:0": 2, "in2:0": 5 - k}
        for k in range(4)
    ]

    def observe(graph_def):
        with tf.Graph().as_default(), tf.Session(config=session_config()) as session:
            tf.import_graph_def(graph_def, name="")
            session.run(init.name)
            return [(session.run(y.name, each), list(session.run(totals.name))) for each in runs]

    expected = observe(graph)
    flags = interface_flags([y.name, totals.name, init.name], runs[0])
    for more in ([], ["--enable=lower-control-flow"], [f"--max-rewrites={seed % 40}"]):
        result = optimize(graph, flags + more)
        assert observe(result.graph_def) == expected, more
        if not more:
            assert result.passes()
            check_stable(graph, flags, result)
