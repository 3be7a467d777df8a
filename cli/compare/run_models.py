"""Carries out a comparison's plan: run_models.py PLAN.json RESULT.json.

This runs in the user's Python, so it needs nothing but TensorFlow 2 and NumPy.
"""

from __future__ import annotations

import json
import os
import statistics
import sys
import time
from typing import Any


def save(result: dict[str, Any]) -> None:
    with open(sys.argv[2], "w", encoding="utf-8", errors="replace") as file:
        json.dump(result, file, ensure_ascii=False)


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
try:
    import numpy as np
    import tensorflow.compat.v1 as tf
except ImportError as missing:
    save({"import_error": str(missing)})
    sys.exit(1)

from feeding import Refusal, make_runs  # noqa: E402
from loading import Model  # noqa: E402

TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2}
DEFAULT_TOLERANCE = 1e-4
ORDINALS = ("first", "second")


def cause(error: Exception) -> str:
    """The message, without the Python stack that TensorFlow puts into it."""
    lines = str(getattr(error, "message", error)).splitlines()
    noise = (" ", "Detected at node", "Graph execution error", "Original stack", "Node:")
    kept = [line.strip() for line in lines if line.strip() and not line.startswith(noise)]
    return " ".join(kept or lines)[:500]


def outcome(problem: str = "", **figures: Any) -> dict[str, Any]:
    blank = {"max_error": None, "relative_error": None, "tolerance": 0, "agrees": not problem}
    return {**blank, "problem": problem, **figures}


def measure(first: Any, second: Any, tolerance: float | None) -> dict[str, Any]:
    a, b = (np.asarray(v, dtype=object if isinstance(v, bytes) else None) for v in (first, second))
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return outcome(f"{a.dtype}{list(a.shape)} became {b.dtype}{list(b.shape)}")
    if a.dtype.kind not in "fc" and a.dtype.name != "bfloat16":
        wrong = int(np.count_nonzero(a != b))
        if not wrong:
            return outcome(max_error=0, relative_error=0)
        gaps = np.abs(a.astype(float) - b.astype(float)) if a.dtype.kind in "iu" else None
        largest = None if gaps is None else float(gaps.max())
        return outcome(f"{wrong} of {a.size} elements are not equal", max_error=largest)

    limit = TOLERANCES.get(a.dtype.name, DEFAULT_TOLERANCE) if tolerance is None else tolerance
    wide = np.complex128 if a.dtype.kind == "c" else np.float64
    a, b = a.astype(wide), b.astype(wide)
    finite = np.isfinite(a) & np.isfinite(b)
    if not np.all(finite | (a == b) | (np.isnan(a) & np.isnan(b))):
        return outcome("NaNs or infinities are in other places", tolerance=limit)
    a, b = a[finite], b[finite]
    error = min(float(np.abs(a - b).max(initial=0)), sys.float_info.max)
    relative = error and error / float(max(np.abs(a).max(), np.abs(b).max()))
    figures = {"max_error": error, "relative_error": relative, "tolerance": limit}
    return outcome(
        "", **figures, agrees=relative <= limit, has_numbers=bool(a.size or not finite.size)
    )


def latencies(plan: Any, feeds: dict[str, Any], notes: list[str]) -> list[float]:
    """Medians, with TensorFlow's own optimizers on. The models take turns, to share any noise."""
    models = []
    for index, ordinal in enumerate(ORDINALS):
        try:
            model = Model(plan, index, notes, optimized=True, respelled=False)
            model.run(feeds)
        except tf.errors.OpError:
            model = Model(plan, index, notes, optimized=True)
            model.run(feeds)
            notes.append(f"the {ordinal} model's latency includes transposes that a CPU needs")
        models.append(model)
    samples: list[list[float]] = [[], []]
    start = time.perf_counter()
    while len(samples[0]) < 5 or (len(samples[0]) < 200 and time.perf_counter() - start < 2):
        for index, model in enumerate(models):
            before = time.perf_counter()
            model.run(feeds)
            samples[index].append(time.perf_counter() - before)
    return [statistics.median(times) for times in samples]


def compare_run(models: list[Model], feeds: dict[str, Any], tolerance: float | None) -> Any:
    """The outcomes by output. Only a failure of the first model is raised."""
    for model in models:
        model.reset()
    wanted = models[0].run(feeds)
    try:
        got = models[1].run(feeds)
    except (tf.errors.OpError, ValueError, TypeError) as error:
        return {name: outcome(f"the second model fails: {cause(error)}") for name in wanted}
    outcomes = {}
    for name, value in wanted.items():
        if name not in got:
            outcomes[name] = outcome("the second model lacks it. --fetch names the outputs")
        elif value is None and got[name] is None:
            outcomes[name] = outcome()
        else:
            outcomes[name] = measure(value, got[name], tolerance)
    if any(value is None for value in wanted.values()):
        # An op without a value, such as a training step, shows only in the variables.
        before, after = (model.variable_values() for model in models)
        for name in sorted(before.keys() & after.keys()):
            outcomes[f"variable {name}"] = measure(before[name], after[name], tolerance)
    return outcomes


def compare(plan: Any) -> dict[str, Any]:
    notes: list[str] = []
    runs = make_runs(plan, notes)
    models = []
    for index, ordinal in enumerate(ORDINALS):
        try:
            models.append(Model(plan, index, notes))
        except (tf.errors.OpError, ValueError, KeyError, OSError, RuntimeError) as error:
            raise Refusal(f"TensorFlow cannot load the {ordinal} model: {cause(error)}") from error

    outputs, failures, good_runs = [], [], []
    for label, feeds in runs:
        try:
            outcomes = compare_run(models, feeds, plan["tolerance"])
        except (tf.errors.OpError, ValueError, TypeError) as error:
            failures.append(f"the first model fails{label and ' with '}{label}: {cause(error)}")
            continue
        good_runs.append(feeds)
        outputs += [{"name": name, "run": label, **found} for name, found in outcomes.items()]
    if not good_runs:
        raise Refusal(f"{failures[0]} (--inputs, --shape and --set choose other inputs)")
    notes += [f"left out a run, since {failure}" for failure in failures]
    blind = [output["name"] for output in outputs if not output.get("has_numbers", True)]
    notes += [f"{name} has only NaNs and infinities, which proves little" for name in blind]

    timed = plan["time"] and not any(output["problem"] for output in outputs)
    seconds = latencies(plan, good_runs[0], notes) if timed else []
    notes = list(dict.fromkeys(notes))
    return {"tensorflow": tf.__version__, "outputs": outputs, "seconds": seconds, "notes": notes}


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        plan = json.load(file)
    try:
        with np.errstate(all="ignore"):
            save(compare(plan))
    except Refusal as refusal:
        save({"error": str(refusal)})


if __name__ == "__main__":
    main()
