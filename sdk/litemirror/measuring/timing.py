"""How long a model takes to load and to run here, as the JSON data behind ``litemirror bench``."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror._core.threads import usable_cores
from litemirror.interpreter import Interpreter
from litemirror.options import InterpreterOptions
from litemirror_signatures.errors import LiteMirrorError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Json = dict[str, Any]

_SECONDS = 1.0
_LEAST_RUNS, _MOST_RUNS = 5, 100_000


def measure(
    graph: GraphInfo,
    options: InterpreterOptions,
    arrays: Sequence[NDArray[Any]] | None,
    runs: int | None,
) -> Json:
    """Times in milliseconds. An inference is a whole ``run``: copying in, invoke and copying out.

    Without ``arrays`` the inputs are made up; without ``runs`` it runs for about a second.
    """
    start = time.perf_counter()
    with Interpreter(graph.model, options) as interpreter:
        runner = graph.signature and interpreter.signature_runner(graph.signature)
        if not runner:
            interpreter.allocate_tensors()
        load = time.perf_counter() - start
        values = graph.arguments(arrays or [*map(_made_up, graph.inputs)])
        times: list[float] = []
        deadline = time.perf_counter() + _SECONDS
        while len(times) <= (runs or _MOST_RUNS):
            start = time.perf_counter()
            _ = runner.run(values) if runner else interpreter.run(*values)
            times.append(time.perf_counter() - start)
            if runs is None and len(times) > _LEAST_RUNS and start > deadline:
                break
    median, p90, p99 = (1000 * np.percentile(times[1:], [50, 90, 99])).tolist()
    return {
        "threads": interpreter.num_threads,
        "kernels": options.kernels if graph.model.format == "tflite" else None,
        "load_ms": 1000 * load,
        "first_inference_ms": 1000 * times[0],
        "runs": len(times) - 1,
        "median_ms": median,
        "p90_ms": p90,
        "p99_ms": p99,
    }


def sweep(
    graph: GraphInfo,
    options: InterpreterOptions,
    arrays: Sequence[NDArray[Any]] | None,
    runs: int | None,
) -> Json:
    """``measure`` for each thread count and optimized kernel set, and the fastest options."""
    cores = usable_cores()
    counts = sorted({cores, *(1 << power for power in range(cores.bit_length()))})
    rows = []
    for xnnpack in (True, False) if graph.model.format == "tflite" else (None,):
        for threads in counts:
            changes = {"num_threads": threads} | (
                {} if xnnpack is None else {"use_xnnpack": xnnpack}
            )
            other = attrs.evolve(options, num_threads=threads, use_xnnpack=xnnpack)
            try:
                rows.append({"options": changes, **measure(graph, other, arrays, runs)})
            except LiteMirrorError as error:
                rows.append({"options": changes, "error": str(error)})
    best = min((row for row in rows if "error" not in row), key=lambda row: row["median_ms"])
    return {"sweep": rows, "best": best["options"]}


def peak_memory() -> int | None:
    """The most bytes that this process has had resident; None on Windows."""
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":  # getrusage would count the parent's peak too.
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _made_up(tensor: TensorInfo) -> NDArray[Any]:
    """Noise, but ones for wide integers: those tend to be indices, counts or divisors."""
    shape, dtype = tensor.spec.shape or (), tensor.data_type.numpy_dtype
    if dtype.kind == "O":
        return np.full(shape, b"text", object)
    if tensor.data_type.is_float or dtype.itemsize == 1:
        most = 1 if tensor.data_type.is_float else 100
        return np.asarray(np.random.default_rng(0).random(shape, np.float32) * most).astype(dtype)
    return np.ones(shape, dtype)
