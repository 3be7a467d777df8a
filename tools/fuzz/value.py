"""What the generator knows about a tensor, and the arrays that it draws."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness import tf

Shape = tuple[int, ...]

WIDE_FLOATS = ("float32", "float64")
FLOATS = (*WIDE_FLOATS, "float16", "bfloat16")
INTEGERS = ("int32", "int64", "int8", "int16", "uint8", "uint16", "uint32", "uint64")
NUMBERS = FLOATS + INTEGERS
DATA_TYPES = (*NUMBERS, "bool", "complex64", "string")

NUMPY_TYPE = {name: tf.as_dtype(name).as_numpy_dtype for name in DATA_TYPES}
TYPE_ENUM = {n: tf.as_dtype(n).as_datatype_enum for n in (*DATA_TYPES, "resource", "variant")}
TYPE_NAME = {enum: name for name, enum in TYPE_ENUM.items()}

WILD = math.inf

_PLAIN_EDGES = [0.0, -0.0, 1, -1, 2, 0.5, -0.5, 1.5, 2.5, -2.5, 3, 0.1, 7, 255, 257, 1e-3, 6e4]
_FLOAT_EDGES = np.array([*_PLAIN_EDGES, math.inf, -math.inf, math.nan, 3e38, 1e-30, 2**24 + 1])


class Inapplicable(Exception):
    """A rule does not fit the tensor that it was given."""


def need(condition: object) -> None:
    if not condition:
        raise Inapplicable


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor. `exact` and `scale` are what keep every comparison well-conditioned.

    Attributes:
        ref: How a node of its scope reads it.
        shape: Its shape in every run, which the graph need not reveal.
        exact: No permitted rewrite can change a bit of it. Only such a value goes into an op with
            a jump, such as Floor or Less.
        scale: Roughly its largest magnitude, or WILD if it may be huge or not finite. Only a value
            of a small scale goes into an op whose rounding may change.
        channels_first: Which data_format an op on it should mostly take.
    """

    ref: Any
    dtype: str
    scope: Any
    shape: Shape = ()
    exact: bool = True
    scale: float = 1.0
    channels_first: bool = False

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def node(self) -> str:
        return str(self.ref).partition(":")[0]

    def but(self, **changes: Any) -> "Value":
        return Value(**(vars(self) | changes))

    def like(self, other: "Value") -> "Value":
        """This tensor, known to hold what `other` holds."""
        return other.but(ref=self.ref, scope=self.scope)


def draw(rng: np.random.Generator, dtype: str, shape: Shape, scale: float) -> Any:
    """Random values up to the scale, or edge values if that is WILD."""
    numpy_type = NUMPY_TYPE[dtype]
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype == "string":
        return np.asarray(
            rng.choice(np.array([b"", b"a", b"b", b'"\\\n\xff'], object), shape), object
        )
    if dtype in INTEGERS:
        info = np.iinfo(numpy_type)
        if scale == WILD:
            edges = [info.min, info.min + 1, info.max, info.max // 2 + 1, 0, 1, 2, 3, 7, 100]
            edges += [-1, -2, -7] if info.min else []
            return np.asarray(rng.choice(np.array(edges, numpy_type), shape))
        return rng.integers(max(info.min, -int(scale)), int(scale) + 1, shape).astype(numpy_type)
    if dtype == "complex64":
        return np.asarray(rng.uniform(-1, 1, shape) + 1j * rng.uniform(-1, 1, shape), numpy_type)
    values = rng.choice(_FLOAT_EDGES, shape) if scale == WILD else rng.uniform(-scale, scale, shape)
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(numpy_type)
