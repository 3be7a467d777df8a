"""Makes the values that both models are fed."""

from __future__ import annotations

import itertools
import os
import zipfile
import zlib
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

BATCH, OPEN_SIZE = 2, 32
MAX_ELEMENTS = 1 << 30
MAX_COMBINED_SWITCHES = 3


class Refusal(Exception):
    """The comparison cannot be made. The message is for the user."""


def path_of(text: str) -> str:
    return os.fsdecode(bytes.fromhex(text))


def generator(seed: int, name: str) -> Any:
    """Its numbers depend on the name, and not on which other tensors there are."""
    return np.random.RandomState([seed >> 32, seed & 0xFFFFFFFF, zlib.crc32(name.encode())])


def random_value(rng: Any, dtype: Any, shape: list[int]) -> Any:
    """Small integers are valid as indexes, and positive scalars as counts, rates and divisors."""
    if np.prod(shape, dtype=float) > MAX_ELEMENTS:
        raise Refusal(f"a tensor of shape {shape} is too large to fill with random values")
    if dtype == tf.string:
        return np.asarray(rng.randint(0, 10, shape)).astype("S").astype(object)
    if dtype.is_floating or dtype.is_complex:
        values = rng.uniform(-1 if shape else 0.5, 1, shape)
        values = values + 1j * rng.uniform(-1, 1, shape) if dtype.is_complex else values
    elif dtype.is_integer and not shape:
        values = 3
    else:
        values = rng.randint(0, 256 if dtype == tf.uint8 else 2, shape)
    return np.asarray(values).astype(dtype.as_numpy_dtype)


def read_npz(path: str, inputs: dict[str, Any]) -> dict[str, Any]:
    try:
        archive = np.load(path, allow_pickle=False)
        if not hasattr(archive, "files"):
            raise ValueError("it is one array; numpy.savez writes arrays with names")
        given = {key if ":" in key else f"{key}:0": archive[key] for key in archive.files}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Refusal(f"cannot read '{path}': {error}") from error
    for name, value in given.items():
        if name not in inputs:
            known = ", ".join(inputs) or "none"
            raise Refusal(f"'{path}' has '{name}', which is no input. The inputs are: {known}")
        dtype, shape = tf.as_dtype(inputs[name]["dtype"]), inputs[name]["shape"]
        sizes = None if shape is None else [None if size < 0 else size for size in shape]
        if not tf.TensorShape(sizes).is_compatible_with(value.shape):
            raise Refusal(f"'{path}' has {list(value.shape)} for '{name}', which takes {shape}")
        if (value.dtype.kind in "SU") != (dtype == tf.string):
            raise Refusal(f"'{path}' has {value.dtype} for '{name}', which takes {dtype.name}")
    return given


def settings(count: int) -> list[tuple[bool, ...]]:
    """All combinations of a few booleans. Of more: all false, each true alone, and all true."""
    if count <= MAX_COMBINED_SWITCHES:
        return list(itertools.product([False, True], repeat=count))
    alone = [tuple(i == j for j in range(count)) for i in range(count)]
    return [(False,) * count, *alone, (True,) * count]


def make_runs(plan: Any, notes: list[str]) -> list[tuple[str, dict[str, Any]]]:
    """A label and the feeds, for each run."""
    inputs = {entry["name"]: entry for entry in plan["inputs"]}
    for name, entry in inputs.items():
        if entry["dtype"] in (0, tf.resource.as_datatype_enum, tf.variant.as_datatype_enum):
            raise Refusal(f"'{name}' is of a type that cannot be fed")
    feeds = read_npz(path_of(plan["npz"]), inputs) if plan["npz"] else {}
    switches = []
    for name, entry in inputs.items():
        dtype, shape = tf.as_dtype(entry["dtype"]), entry["shape"]
        if "value" in entry:
            feeds[name] = tf.make_ndarray(TensorProto.FromString(bytes.fromhex(entry["value"])))
        elif dtype == tf.bool and not shape and name not in feeds:
            switches.append(name)
        elif name not in feeds and not entry["optional"]:
            sizes = [n if n >= 0 else OPEN_SIZE if i else BATCH for i, n in enumerate(shape or [])]
            feeds[name] = random_value(generator(plan["seed"], name), dtype, sizes)
            if shape is None or -1 in shape[1:]:
                notes.append(f"'{name}' is fed with the shape {sizes}. --shape gives another.")
            elif plan["npz"]:
                notes.append(f"--inputs has no '{name}', so it is fed random values")

    runs = []
    for values in settings(len(switches)):
        chosen = {name: values[i] for i, name in enumerate(switches)}
        label = " ".join(f"{name}={str(value).lower()}" for name, value in chosen.items())
        runs.append((label.replace(":0=", "="), {**feeds, **chosen}))
    return runs
