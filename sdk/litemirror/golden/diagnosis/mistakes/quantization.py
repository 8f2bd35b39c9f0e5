"""A cast to a quantized type that neither rounds nor clamps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.registry import Reading, Step, When, recognizes, undoes
from litemirror.golden.diagnosis.target import Target

FINDING = Finding(
    "quantization",
    "Values are a step off, or wrap around at the limits: the cast neither rounds nor clamps. Use "
    "round(value / scale) + zeroPoint, and clamp that to the type's range before the cast. "
    "A resize that truncates its result looks the same.",
)

# What it takes to measure a bias of half a step through noise: samples a level, and levels.
_MIN_SAMPLES = 10
_MIN_LEVELS = 30


@recognizes(When.FIRST)
def exactly_truncated(target: Target, data: bytes) -> Finding | None:
    """Values are only ever one step towards some zero, or wrapped at the limits."""
    actual = target.as_sent(data)
    if not target.limits or actual is None:
        return None
    inside = _is_inside(target.values, target.limits)
    errors, levels = (actual - target.values)[inside], target.values[inside]
    if not errors.size or np.abs(errors).max() > 1:
        return None
    if not errors.any():
        is_far = np.abs(actual - target.values) > 1
        return FINDING if _have_wrapped(target, actual, is_far) else None
    highest_raised = levels[errors > 0].max(initial=-np.inf)
    lowest_lowered = levels[errors < 0].min(initial=np.inf)
    return FINDING if highest_raised < lowest_lowered else None


@undoes(Step.VALUES)
def unwrap(target: Target, reading: Reading) -> Iterator[Reading]:
    """Put back the values that wrapped around at a limit."""
    if not target.limits or reading.findings:
        return
    low, high = target.limits
    margin = (high - low) / 16  # Room for resampling noise.
    near_limit = (target.values < low + margin) | (target.values > high - margin)
    wrapped = near_limit & (np.abs(reading.values - target.values) > high - low - 3 * margin)
    if _have_wrapped(target, reading.values, wrapped):
        yield reading.then(np.where(wrapped, target.values, reading.values), FINDING)


def _have_wrapped(target: Target, actual: NDArray[Any], is_far: NDArray[np.bool_]) -> bool:
    """White wraps to zero too. But an image's rows that are zero throughout were never written."""
    rows = actual[is_far.any(axis=(1, 2))]
    return bool(rows.any() if target.layout else is_far.any())


def is_biased(target: Target, actual: NDArray[Any]) -> bool:
    """Whether, through noise, values lie half a step towards some zero.

    Only smooth places count: another filter changes little there, and nothing on average.
    """
    needs_no_cast = target.recipe and not target.recipe.quantization_parameters
    if not target.limits or needs_no_cast:
        return False
    expected = target.values
    errors = _without_blur(expected, actual - expected)
    axes = [axis for axis in (0, 1) if expected.shape[axis] > 1]
    slopes = sum(np.abs(np.gradient(expected, axis=axis)) for axis in axes)
    is_smooth = (slopes <= np.median(slopes)) & (np.abs(errors) <= 6)
    usable = is_smooth & _is_inside(expected, target.limits)
    # Each level counts once, or one flat background would decide.
    _, levels, counts = np.unique(expected[usable], return_inverse=True, return_counts=True)
    biases = (np.bincount(levels, errors[usable]) / counts)[counts >= _MIN_SAMPLES]
    if biases.size < _MIN_LEVELS:
        return False
    # Put the zero after each level in turn: those before it would be raised, the rest lowered.
    before = np.cumsum(np.append(0, biases))
    towards_zero = (before - (biases.sum() - before)) / biases.size
    return bool(0.35 < towards_zero.max() < 0.7)


def _without_blur(expected: NDArray[Any], errors: NDArray[Any]) -> NDArray[Any]:
    """A sharper or a softer filter moves each value by some multiple of its curvature."""
    neighbours = sum(np.roll(expected, step, axis) for axis in (0, 1) for step in (1, -1))
    curvature = neighbours - 4 * expected
    multiple = np.nan_to_num(np.sum(errors * curvature) / np.sum(curvature**2))
    return np.asarray(errors - multiple * curvature)


def _is_inside(values: NDArray[Any], limits: tuple[int, int]) -> NDArray[Any]:
    return (values > limits[0]) & (values < limits[1])
