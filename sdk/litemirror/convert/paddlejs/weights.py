"""A Paddle.js model's weights: inline in the JSON, or float32 values spread over chunk files."""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror_signatures.errors import ModelLoadError
from litemirror_signatures.readers.onnx import MAX_MODEL_BYTES


def read_weights(
    variables: dict[str, Any], chunk_count: int | None, path: str | None
) -> dict[str, NDArray[np.float32]]:
    """Every persistable variable's values. Chunks hold them back to back, in the file's order."""
    shapes = {name: v["shape"] for name, v in variables.items() if v.get("persistable")}
    for name, shape in shapes.items():
        if len(shape) > 8 or not all(type(size) is int and size >= 0 for size in shape):
            raise ModelLoadError(f"weight {name!r} has the impossible shape {shape}")
    sizes = {name: math.prod(shapes[name]) for name in shapes if not variables[name].get("data")}
    stream = _chunks(sum(sizes.values()), chunk_count, path)
    ends = dict(zip(sizes, itertools.accumulate(sizes.values()), strict=True))
    weights = {}
    for name, shape in shapes.items():
        if name in sizes:
            values = stream[ends[name] - sizes[name] : ends[name]]
        else:
            with np.errstate(over="raise"):
                values = np.array(variables[name]["data"], np.float32)
        if values.size != math.prod(shape):
            raise ModelLoadError(
                f"weight {name!r} has {values.size} values, but its shape {shape} needs "
                f"{math.prod(shape)}"
            )
        weights[name] = values.reshape(shape)
    return weights


def _chunks(needed: int, count: int | None, path: str | None) -> NDArray[np.float32]:
    if not needed:
        return np.empty(0, np.float32)
    if path is None:
        raise ModelLoadError("its weights are in chunk files beside it; load it by its path")
    if 4 * needed > MAX_MODEL_BYTES:
        raise ModelLoadError(f"it declares {needed} weights, which pass the limit of 2 GiB")
    folder = Path(path).parent
    # Before 2.x there is no count, and the first chunk is number 0 or number 1.
    first = 0 if not count and (folder / "chunk_0.dat").is_file() else 1
    numbers = range(1, count + 1) if count else itertools.count(first)
    files = list(itertools.takewhile(Path.is_file, (folder / f"chunk_{n}.dat" for n in numbers)))
    size = sum(file.stat().st_size for file in files)
    absent = f"chunk_{first + len(files)}.dat" + (" or chunk_0.dat" if first and not count else "")
    if len(files) < (count or 1):
        raise ModelLoadError(f"its weight file {absent} is missing; put it beside the JSON file")
    if size != 4 * needed:
        cause = "are those of another model" if size > 4 * needed else "are cut short"
        cause += f", or {absent} is missing" if size < 4 * needed and not count else ""
        raise ModelLoadError(
            f"it declares {needed} weights ({4 * needed} bytes), but its chunks hold {size // 4} "
            f"({size} bytes in {files[0].name} to {files[-1].name}). They {cause}."
        )
    try:
        return np.frombuffer(b"".join(map(Path.read_bytes, files)), "<f4")
    except OSError as error:
        raise ModelLoadError(f"cannot read its weights: {error}") from None
