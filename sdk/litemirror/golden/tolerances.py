"""How far a correct app's output may lie from the recorded one, measured across kernel sets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror.engines.litert_packages import choose_runtime, installed_runtimes
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror_signatures.data_type import DataType

if TYPE_CHECKING:
    from numpy.typing import NDArray

MARGIN = 3
"""Times the largest measured difference: a phone's kernels are one more sample, not one of ours."""
FLOOR_STEPS = 2
"""Added for a quantized output, whose kernels may all agree on one input and not on the next."""
FLOOR_SHARE = 1e-5
"""Of the largest magnitude, added for a float output; two units of precision if those are more."""


def kernel_sets(model: Model, options: InterpreterOptions) -> dict[str, InterpreterOptions]:
    """Each way in which the model may be run here, by name, with ``options`` first."""
    if model.format != "tflite":
        return {model.format: options}
    sets = {f"{choose_runtime(options.runtime)}/{options.kernels}": options}
    for runtime in installed_runtimes():
        for kernels in "xnnpack", "builtin", "reference":
            other = InterpreterOptions(
                use_xnnpack=kernels == "xnnpack",
                use_reference_kernels=kernels == "reference",
                runtime=runtime,
                max_tensor_bytes=options.max_tensor_bytes,
            )
            sets.setdefault(f"{runtime}/{kernels}", other)
    return sets


def distance(expected: NDArray[Any], actual: NDArray[Any]) -> NDArray[Any]:
    """Each element's difference, in the tensor's own units. NaN equals only NaN."""
    if expected.dtype == object:
        return np.where(expected == actual, 0, np.inf)
    if expected.dtype.kind in "iu":  # Exact for 64 bits too, which floats are not.
        high, low = np.maximum(expected, actual), np.minimum(expected, actual)
        return np.asarray(np.subtract(high, low, dtype=np.uint64, casting="unsafe"), float)
    kind = complex if expected.dtype.kind == "c" else float
    with np.errstate(all="ignore"):
        wanted, got = expected.astype(kind), actual.astype(kind)
        same = (wanted == got) | (np.isnan(wanted) & np.isnan(got))
        return np.where(same, 0, np.nan_to_num(np.abs(wanted - got), nan=np.inf, posinf=np.inf))


def largest_difference(pairs: Iterable[tuple[NDArray[Any], NDArray[Any]]]) -> float:
    """Infinite if two results are not even comparable."""
    return max(
        (float(distance(a, b).max(initial=0)) if a.shape == b.shape else np.inf for a, b in pairs),
        default=0.0,
    )


def tolerance(output: TensorInfo, expected: NDArray[Any], measured: float) -> float:
    """Integers that are not quantized, bools and strings get no floor."""
    data_type = DataType.from_numpy(expected.dtype)
    floor = 0.0
    if output.spec.quantization_parameters:
        floor = FLOOR_STEPS
    elif data_type.is_float or expected.dtype.kind == "c":
        sizes = np.abs(expected.astype(complex))
        step = np.spacing(np.ones(1, expected.real.dtype)).astype(float).item()
        share = max(FLOOR_SHARE, 2 * step)
        floor = share * float(sizes[np.isfinite(sizes)].max(initial=0))
    return MARGIN * measured + floor


def is_loose(expected: NDArray[Any], tolerance: float) -> bool:
    """Whether the tolerance covers half the values' range, so that passing says little."""
    if expected.dtype.kind in "Oc" or expected.size < 2:
        return False
    return bool(0 < np.ptp(expected.astype(float)) <= 2 * tolerance)
