"""Checks and optimizes TensorFlow graphs. It does not need TensorFlow.

Each function is the command of its name, and each keyword is that command's flag.
"""

import dataclasses
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol

from grapnel import _core

__all__ = [
    "Diff",
    "Error",
    "InvalidGraphError",
    "Optimized",
    "Verified",
    "diff",
    "optimize",
    "verify",
]
__version__: str = _core.version()


class _Message(Protocol):
    def SerializeToString(self) -> bytes: ...


_Path = str | os.PathLike[str]
_Model = bytes | bytearray | memoryview | _Path | _Message
_Names = str | Iterable[str]


class Error(Exception):
    """A wrong argument, or a model that cannot be read."""


class InvalidGraphError(Error):
    """`optimize` refused the graph. `diagnostics` are as those of `verify`."""

    def __init__(self, message: str, diagnostics: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Optimized:
    graph: bytes = dataclasses.field(repr=False)
    """A serialized GraphDef: the bytes that `grapnel optimize -o OUT.pb` writes."""
    report: dict[str, Any] = dataclasses.field(repr=False)
    """What `--report` writes as JSON."""
    text: str
    """The warnings, the notes and the summary."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Verified:
    ok: bool
    """Whether the command would exit 0. It is also the object's truth value."""
    report: dict[str, Any] = dataclasses.field(repr=False)
    """What `--format json` prints."""
    text: str

    @property
    def diagnostics(self) -> list[dict[str, Any]]:
        return list(self.report["diagnostics"])

    def __bool__(self) -> bool:
        return self.ok


@dataclasses.dataclass(frozen=True, kw_only=True)
class Diff:
    equal: bool
    report: dict[str, Any] = dataclasses.field(repr=False)
    """What `--format json` prints."""
    text: str

    def __bool__(self) -> bool:
        raise TypeError("a Diff has no truth value; ask for .equal")


def _source(model: _Model) -> tuple[bool, bytes]:
    """Whether it is a file, and its path or its bytes."""
    if isinstance(model, bytes | bytearray | memoryview):
        return False, bytes(model)
    if isinstance(model, str | os.PathLike):
        return True, os.fsencode(model)
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"expected bytes, a path or a GraphDef, not {type(model).__name__}")
    return False, model.SerializeToString()


def _spelled(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{','.join(map(_spelled, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _flags(**keywords: Any) -> list[bytes]:
    flags = []
    for keyword, value in keywords.items():
        flag = "--" + keyword.replace("_", "-")
        if value is None or isinstance(value, bool):
            flags += [flag] if value else []
            continue
        if isinstance(value, Mapping):
            value = [f"{name}={_spelled(item)}" for name, item in value.items()]
        elif isinstance(value, str) or not isinstance(value, Iterable):
            value = [value]
        for item in map(_spelled, value):
            flags += [f"{flag}={item}"] if item else [flag, ""]
    return [os.fsencode(flag) for flag in flags]


def _unpack(result: tuple[int, bytes, bytes, bytes]) -> tuple[bool, bytes, dict[str, Any], str]:
    status, graph, report, text = result
    if status == 2:
        raise Error(text.decode())
    return status == 0, graph, json.loads(report), text.decode()


def optimize(
    graph: _Model,
    *,
    fetch: _Names = (),
    feed: _Names = (),
    set: Mapping[str, object] | None = None,
    shape: Mapping[str, Sequence[int | None]] | None = None,
    layout: Literal["keep", "nchw", "nhwc", "auto"] | None = None,
    target: _Path | None = None,
    io_layout: Literal["nchw", "nhwc"] | None = None,
    passes: _Names | None = None,
    enable: _Names = (),
    disable: _Names = (),
    fast_math: bool = False,
    repair: bool = False,
    watch: _Names = (),
    freeze: bool = False,
    checkpoint: _Path | None = None,
    tags: _Names = (),
    signature: _Names = (),
    max_fold_bytes: int | None = None,
    max_rewrites: int | None = None,
    strict: bool = False,
    config: _Path | None = None,
) -> Optimized:
    """Rewrites a model, given as bytes, a path or a GraphDef, into a faster one.

    Raises InvalidGraphError if the part of the graph that the fetches need has a fault, or with
    `strict` if there is a warning.
    """
    keywords = dict(locals())
    del keywords["graph"]
    if passes is not None and not isinstance(passes, str):
        keywords["passes"] = ",".join(passes)  # An empty list asks for no pass at all.
    ok, data, report, text = _unpack(_core.optimize(*_source(graph), _flags(**keywords)))
    if not ok:
        raise InvalidGraphError(text.rstrip(), report["diagnostics"])
    return Optimized(graph=data, report=report, text=text)


def verify(
    graph: _Model,
    *,
    fetch: _Names = (),
    feed: _Names = (),
    tags: _Names = (),
    signature: _Names = (),
    strict: bool = False,
) -> Verified:
    """Lists the faults of a model."""
    flags = _flags(fetch=fetch, feed=feed, tags=tags, signature=signature, strict=strict)
    ok, _, report, text = _unpack(_core.verify(*_source(graph), flags))
    return Verified(ok=ok, report=report, text=text)


def diff(
    a: _Model, b: _Model, *, tolerance: float = 0, tags: _Names = (), signature: _Names = ()
) -> Diff:
    """Compares two models by meaning. Either may also be a .golden listing."""
    flags = _flags(tolerance=tolerance, tags=tags, signature=signature)
    equal, _, report, text = _unpack(_core.diff(*_source(a), *_source(b), flags))
    return Diff(equal=equal, report=report, text=text)
