"""Makes input values, and compares results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

TOLERANCE = 1e-4


def random_array(shape: Sequence[int], dtype: Any = np.float32, seed: int = 0) -> Any:
    """Seeded values: floats in [-1, 1), integers from 1 to 4, or booleans."""
    rng = np.random.RandomState(seed)
    kind = np.dtype(dtype).kind
    if kind in "OS":
        return np.asarray(rng.randint(0, 100, shape)).astype("S").astype(object)
    if kind in "biu":
        values = rng.randint(0, 2, shape) if kind == "b" else rng.randint(1, 5, shape)
        return np.asarray(values).astype(dtype)
    imaginary = 1j * rng.uniform(-1, 1, shape) if kind == "c" else 0
    return np.asarray(rng.uniform(-1, 1, shape) + imaginary).astype(dtype)


def difference(
    wanted: Any, got: Any, tolerance: float = TOLERANCE, least_scale: float = 0
) -> str | None:
    """How two tensors differ, or None.

    Floats may differ by the tolerance times the tensor's largest finite magnitude, or times
    `least_scale` if that is more. NaNs and infinities must be in the same places. With no
    tolerance, the signs of zeros must agree too.
    """
    wanted, got = np.asarray(wanted), np.asarray(got)
    if wanted.dtype.kind == "S" and got.dtype.kind == "S":  # The length is part of NumPy's type.
        wanted, got = wanted.astype(object), got.astype(object)
    if (wanted.dtype, wanted.shape) != (got.dtype, got.shape):
        return f"{got.dtype}{list(got.shape)} instead of {wanted.dtype}{list(wanted.shape)}"
    if wanted.dtype.kind in "fc" or wanted.dtype.name == "bfloat16":
        wide = np.complex128 if wanted.dtype.kind == "c" else np.float64
        a, b = wanted.astype(wide), got.astype(wide)
        with np.errstate(all="ignore"):
            limit = (
                tolerance and tolerance * np.abs(a[np.isfinite(a)]).max(initial=least_scale) + 1e-9
            )
            same = (a == b) | (np.abs(a - b) <= limit)
        if not tolerance and wide is np.float64:
            same &= np.signbit(a) == np.signbit(b)
        same |= np.isnan(a) & np.isnan(b)
    else:
        same = np.asarray(wanted == got)
    if same.all():
        return None
    wrong = np.argwhere(~same)
    at = tuple(int(i) for i in wrong[0])
    return f"{len(wrong)} of {same.size} differ, first at {list(at)}: {got[at]} for {wanted[at]}"


def mismatch(
    fetch: Sequence[str],
    expected: Sequence[Sequence[Any]],
    actual: Sequence[Sequence[Any]],
    tolerance: float = TOLERANCE,
) -> str | None:
    """The first difference between two results of `run`, or None."""
    for index, (wanted, got) in enumerate(zip(expected, actual, strict=True)):
        for i, name in enumerate(fetch):
            if found := difference(wanted[i], got[i], tolerance):
                return f"{name}, run {index}: {found}"
    return None
