"""Faults in the cast to a quantized type. All arrays here have the form of ``Target.values``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror.golden.diagnosis.target import Line, Target

if TYPE_CHECKING:
    from numpy.typing import NDArray

# What it takes to measure a bias of half a step through noise: samples a level, and levels.
_LEAST_SAMPLES = 10
_LEAST_LEVELS = 30


def is_exactly_truncated(target: Target, actual: NDArray[Any]) -> bool:
    """Whether values are only ever one step towards some zero, or wrapped at the limits."""
    if not target.limits:
        return False
    expected = target.values
    inside = (expected > target.limits[0]) & (expected < target.limits[1])
    errors, levels = (actual - expected)[inside], expected[inside]
    if not errors.size or np.abs(errors).max() > 1:
        return False
    raised, lowered = levels[errors > 0], levels[errors < 0]
    if not errors.any():
        return bool(np.abs(actual - expected).max() > 1)
    return bool(raised.max(initial=-np.inf) < lowered.min(initial=np.inf))


def is_biased(target: Target, actual: NDArray[Any]) -> bool:
    """Whether, through noise, values lie half a step towards some zero.

    Only smooth places count: another filter changes little there, and nothing on average.
    """
    if not target.limits:
        return False
    expected = target.values
    slopes = sum(np.abs(np.gradient(expected, axis=a)) for a in (0, 1) if expected.shape[a] > 1)
    errors = actual - expected
    # A sharper or a softer filter moves each value by some multiple of its curvature.
    curvature = sum(np.roll(expected, step, a) - expected for a in (0, 1) for step in (1, -1))
    errors = errors - curvature * np.nan_to_num(np.sum(errors * curvature) / np.sum(curvature**2))
    usable = (slopes <= np.median(slopes)) & (np.abs(errors) <= 6)
    usable &= (expected > target.limits[0]) & (expected < target.limits[1])
    # Each level counts once, or one flat background would decide.
    _, levels, counts = np.unique(expected[usable], return_inverse=True, return_counts=True)
    biases = (np.bincount(levels, errors[usable]) / counts)[counts >= _LEAST_SAMPLES]
    if biases.size < _LEAST_LEVELS:
        return False
    # Put the zero after each level in turn: those before it would be raised, the rest lowered.
    towards_zero = (2 * np.cumsum(np.append(0, biases)) - biases.sum()) / biases.size
    return bool(0.35 < towards_zero.max() < 0.7)


def unclamped_line(target: Target, actual: NDArray[Any], line: Line) -> Line:
    """``line``, fitted again without the expected values that sit at the type's limits."""
    free = ~np.isin(target.values, target.limits or ())
    if free.mean() > 0.99 or actual.shape != free.shape:
        return line
    parts = np.moveaxis(free, -1, 0)[..., None] & np.eye(len(line[0]), dtype=bool)[:, None, None]
    masks = parts if len(line[0]) > 1 else [free]
    if not all(mask.any() and np.ptp(target.values[mask]) for mask in masks):
        return line
    slope, offset = np.transpose([np.polyfit(target.values[m], actual[m], 1) for m in masks])
    return slope, offset


def saturation(target: Target, actual: NDArray[Any]) -> tuple[bool, Line | None]:
    """Whether a wrong scale pushed values against the limits or into a few steps, and the line
    of that scale where enough values are left to show it."""
    if not target.limits or actual.size < 24:
        return False, None
    expected = target.values
    low, high = actual.min(), actual.max()
    if low == high:
        return bool(high == target.limits[1] > expected.mean()), None
    clamped, before = (np.isin(values, target.limits) for values in (actual, expected))
    if clamped.mean() - before.mean() < 0.05 and high - low > 3:
        return False, None
    free = ~clamped & ~before
    if free.sum() >= 24 and len(np.unique(actual[free])) > 3 and np.ptp(expected[free]):
        slope, offset = np.polyfit(expected[free], actual[free], 1)[:, None]
        predicted = np.clip(expected * slope + offset, *target.limits)
        if slope > 0 and np.mean((predicted - actual) ** 2) < 0.1 * actual.var():
            return True, (slope, offset)
    # With no line left, the order must still hold: the highest values were the higher ones.
    top = actual > (low + high) / 2
    lower = np.sort(expected[~top])
    below = np.searchsorted(lower, expected[top]) + np.searchsorted(lower, expected[top] + 0.5)
    return bool(below.mean() / 2 / lower.size > 0.85), None
