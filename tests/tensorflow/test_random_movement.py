"""Random chains of data movement, shape arithmetic and scales, with unknown and unit sizes."""

import random

import numpy as np
import pytest

from harness import check, random_array, tf

CHAINS = 30


class Chain:
    """A tensor, and the sizes that it has in the one run."""

    def __init__(self, rng, feeds):
        self.rng = rng
        self.sizes = [rng.choice([1, 1, 2, 3, 4]) for _ in range(rng.randint(1, 4))]
        value = random_array(self.sizes, seed=rng.randrange(1000))
        if rng.random() < 0.15:
            self.x = tf.constant(value)
        else:
            self.x = tf.placeholder(tf.float32, [rng.choice([n, n, None]) for n in self.sizes])
            feeds[self.x] = value

    def axis(self, extra=0):
        rank = len(self.sizes) + extra
        return self.rng.randrange(-rank, rank)

    def constant(self, *shape):
        value = random_array(shape, seed=self.rng.randrange(1000))
        return self.rng.choice([value, value, np.ones_like(value), np.zeros_like(value)])

    def transpose(self):
        order = self.rng.sample(range(len(self.sizes)), len(self.sizes))
        return tf.transpose(self.x, order), [self.sizes[i] for i in order]

    def reshape(self):
        order = self.rng.choice([sorted, lambda x: self.rng.sample(x, len(x))])(
            range(len(self.sizes))
        )
        target = [self.rng.choice([self.sizes[i], tf.shape(self.x)[i]]) for i in order]
        target[self.axis()] = -1
        return tf.reshape(self.x, target), [self.sizes[i] for i in order]

    def expand(self):
        axis = self.axis(1)
        return tf.expand_dims(self.x, axis), np.expand_dims(np.empty(self.sizes), axis).shape

    def squeeze(self):
        axis = self.sizes.index(min(self.sizes))
        x = tf.squeeze(self.x, [axis]) if self.sizes[axis] == 1 else tf.reduce_max(self.x, axis)
        return x, np.delete(self.sizes, axis)

    def reduce(self):
        options = {"axis": self.axis(), "keepdims": self.rng.random() < 0.5}
        return tf.reduce_sum(self.x, **options), np.zeros(self.sizes).sum(**options).shape

    def index(self):
        choices = [
            slice(None),
            slice(None),
            slice(0, 2),
            slice(-1, None),
            slice(None, None, -1),
            0,
            -1,
        ]
        spec = [self.rng.choice(choices) for _ in self.sizes]
        if self.rng.random() < 0.3:
            spec.insert(self.axis(), None)
        return self.x[tuple(spec)], np.empty(self.sizes)[tuple(spec)].shape

    def slice(self):
        begin = [self.rng.choice([0, self.rng.randrange(n)]) for n in self.sizes]
        sizes = [self.rng.choice([n - b, 1]) for n, b in zip(self.sizes, begin, strict=True)]
        spelled = [
            -1 if b + s == n and self.rng.random() < 0.5 else s
            for b, s, n in zip(begin, sizes, self.sizes, strict=True)
        ]
        return tf.slice(self.x, begin, spelled), sizes

    def pad(self):
        paddings = [[self.rng.choice([0, 0, 1]) for _ in range(2)] for _ in self.sizes]
        return tf.pad(self.x, paddings), np.sum(paddings, 1) + self.sizes

    def concat(self):
        axis = self.axis()
        parts = self.rng.choices([self.x, -self.x, self.constant(*self.sizes)], k=3)
        return tf.concat(parts, axis), np.concatenate([np.empty(self.sizes)] * 3, axis).shape

    def split(self):
        axis = self.axis()
        parts = tf.split(self.x, self.sizes[axis], axis)
        parts = self.rng.choice([parts, parts, parts[::-1], parts[:1]])
        axis, sizes = (
            self.rng.choice([axis, self.axis()]),
            np.split(np.empty(self.sizes), self.sizes[axis], axis),
        )
        return tf.concat(parts, axis), np.concatenate(sizes[: len(parts)], axis).shape

    def repack(self):
        axis, to = self.axis(), self.axis()
        parts = tf.unstack(self.x, self.sizes[axis], axis)
        return tf.stack(parts, to), np.moveaxis(np.empty(self.sizes), axis, to).shape

    def affine(self):
        sizes = [self.rng.choice([1, 1, 1, n if n > 1 else 2]) for n in self.sizes]
        operand = self.constant(*self.rng.choice([sizes, sizes[-1:], self.sizes[-1:], []]))
        x, y = self.rng.sample([self.x, operand], 2)
        op = self.rng.choice([tf.add, tf.subtract, tf.multiply])
        return op(x, y), np.broadcast_shapes(self.sizes, operand.shape)

    def linear(self):
        if len(self.sizes) < 2:
            return self.expand()
        weights = self.constant(self.sizes[-1], self.rng.choice([1, 2, 3]))
        if len(self.sizes) == 4:
            # With VALID, oneDNN takes a Pad in, and gets it wrong on the batch and the channels.
            x = tf.nn.conv2d(self.x, weights[None, None], 1, "SAME")
        else:
            x = tf.matmul(self.x, weights)
        return x, [*self.sizes[:-1], weights.shape[1]]

    def grow(self):
        steps = [self.transpose, self.reshape, self.expand, self.squeeze, self.reduce, self.index]
        steps += [self.slice, self.pad, self.concat, self.split, self.repack]
        steps = self.rng.sample(steps, 3) + self.rng.choice(
            [[], [self.linear, self.affine] * 2 + [self.affine]]
        )
        for _ in range(self.rng.randint(2, 7)):
            if 0 < len(self.sizes) < 5 and np.prod(self.sizes) < 200:
                self.x, sizes = self.rng.choice(steps)()
                self.sizes = [int(size) for size in sizes]
        return self.x


@pytest.mark.parametrize("seed", range(4))
def test_chains_keep_their_values(seed):
    rng, feeds = random.Random(seed), {}
    fetches = [tf.nn.softsign(Chain(rng, feeds).grow()) + 2 for _ in range(CHAINS)]
    assert {"arithmetic", "fold-constants"} <= check(fetches, feeds=feeds, stable=True).passes()
