"""Naming the mistake that turns the expected tensor into the bytes that an app made.

Every mistake can be undone. So the bytes are read in each way that undoes some (``readings``), and
the reading that fits the expected values best for the fewest mistakes wins (``fitting``). Faulty
casts lose information and cannot be undone, so they have tests of their own (``casts``).
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror._core.findings import Finding
from litemirror.golden.diagnosis import casts, fixes
from litemirror.golden.diagnosis.fitting import Fit, best_fit
from litemirror.golden.diagnosis.readings import readings
from litemirror.golden.diagnosis.target import Target
from litemirror.inputs.recipes import ImageRecipe, Recipe
from litemirror_signatures.data_type import DataType
from litemirror_signatures.packing import pack

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_ROUNDING = 1e-6
"""Of the largest value: what another order of float32 operations changes."""

_FEW = 0.02
"""Resampling touches a larger share of the values than this."""


def diagnose(
    expected_array: ArrayLike,
    actual_bytes: bytes | bytearray | memoryview,
    *,
    recipe: Recipe | None = None,
    other_inputs: Mapping[str, NDArray[Any]] | None = None,
) -> list[Finding]:
    """The mistakes that explain ``actual_bytes``, likeliest first.

    Equal bytes give none, and bytes that nothing explains give the cause "unknown". With the
    input's ``recipe``, a wrong mean and std are given exactly. With the model's ``other_inputs``
    by name, a swap is noticed.

    >>> import numpy as np
    >>> values = np.float32([1, 2, 3, 4])
    >>> diagnose(values, values.astype(">f4").tobytes())[0].cause
    'byte_order'
    """
    expected, actual = np.asarray(expected_array), bytes(actual_bytes)
    if actual == pack(expected):
        return []
    image = recipe if isinstance(recipe, ImageRecipe) else None
    others = other_inputs or {}
    swapped = [name for name, array in others.items() if pack(array) == actual]
    findings = None if swapped else _explain(expected, actual, image)
    if findings is None:
        swapped = swapped or [
            name for name, array in others.items() if _is_only_noisy(_explain(array, actual, None))
        ]
        if swapped:
            return [fixes.swapped(swapped[0])]
        return [fixes.encoded_file(actual) or fixes.unknown(expected, actual)]
    return findings


def _is_only_noisy(findings: list[Finding] | None) -> bool:
    return findings is not None and all(finding.cause == "resampling" for finding in findings)


def _explain(
    expected: NDArray[Any], actual: bytes, recipe: ImageRecipe | None
) -> list[Finding] | None:
    """None if nothing does; no findings if the values differ by rounding alone."""
    data_type = DataType.from_numpy(expected.dtype)
    if not expected.size or (data_type.bits or 0) < 8 or expected.dtype.kind == "c":
        return None
    with np.errstate(all="ignore"):  # Misread bytes are NaN and infinity all over.
        target, as_sent = Target.of(expected, recipe), None
        if len(actual) == expected.nbytes:
            values = np.frombuffer(actual, data_type.numpy_dtype).reshape(expected.shape)
            if data_type.is_float and _equal_but_for_rounding(expected, values):
                return []
            as_sent = target.picture(values)
            if casts.is_exactly_truncated(target, as_sent):
                return [fixes.QUANTIZATION]
        fit = best_fit(target, readings(target, actual))
        if (fit is None or not fit.is_exact) and as_sent is not None:
            saturated, line = casts.saturation(target, as_sent)
            if saturated and not (fit and fit.reading.findings):
                return [fixes.normalization(target, line, recipe)]
        return fit and _findings(target, fit, recipe)


def _equal_but_for_rounding(expected: NDArray[Any], actual: NDArray[Any]) -> bool:
    wanted, got = expected.astype(float), actual.astype(float)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return np.allclose(got, wanted, rtol=0, atol=_ROUNDING * largest, equal_nan=True)


def _findings(target: Target, fit: Fit, recipe: ImageRecipe | None) -> list[Finding] | None:
    findings, values = list(fit.reading.findings), fit.reading.values
    if fit.line and not fit.reading.implies_scaling:
        line = fit.line if fit.zoom else casts.unclamped_line(target, values, fit.line)
        findings.append(fixes.normalization(target, line, recipe))
    if fit.zoom:
        return [*findings, fixes.framing(fit.zoom)]
    if values.shape != target.values.shape:  # Turned, then stretched to the tensor's size again.
        return findings
    slope, offset = fit.line or (1, 0)
    errors = np.abs((values - offset) / slope - target.values)
    # Integers that were scaled were rounded too, on either side.
    rounding = 1e-4 * target.span
    if fit.line:
        rounding += target.is_integer + fit.reading.is_integer / np.abs(slope).min()
    wrong = errors > rounding
    is_cast = not fit.line and (recipe is None or recipe.quantization_parameters is not None)
    if is_cast and fixes.QUANTIZATION not in findings and casts.is_biased(target, values):
        findings.append(fixes.QUANTIZATION)
    if not findings and wrong.mean() < _FEW and errors.max() > 0.05 * target.span:
        return None
    if wrong.any() or not findings:
        findings.append(fixes.resampling(errors / target.span))
    return findings
