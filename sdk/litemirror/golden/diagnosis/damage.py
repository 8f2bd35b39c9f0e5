"""The places where a photo or audio has values that no decoder or filter would give.

A filter makes each value from its neighbours, and works alike everywhere. Single values and thin
lines may stray far, as where it hits a speck that ours averaged away. A whole block does not, nor
does a line of which the photo has no trace.
"""

import functools
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from litemirror.golden.diagnosis.target import Kind, Target

Window = tuple[int, int]
"""Rows and columns."""

_ROUNDING = 1e-6
"""Of the span."""
_MIN_RESAMPLED = 0.3
"""Of the values in detailed places. If fewer differ, the app's filter is the recipe's."""

_LINES = ((1, 24), (24, 1))
_BLOCKS = ((2, 12), (12, 2), (4, 4))
_AREA = 6
"""Pixels a side. The noise of a filter all but cancels in the mean of so many."""
_MIN_LINE = 24
_MIN_STRAYING = 0.4
"""Of a line's pixels, beyond those that stray in the lines beside it."""
_MIN_TRACE = 0.6
_JPEG_NOISE = 0.02
"""Of the span. JPEG moves a flat area by less."""

_PCM_NOISE = 2 / 32768
_CODEC_NOISE = 0.01
"""Of the span."""
_SILENCE = (16, 1)
"""A resampler may start or end with fewer zeros."""
_FRAME = 64
_LOW_PASS = np.hanning(11) / np.hanning(11).sum()


def damaged(target: Target, actual: NDArray[Any]) -> NDArray[np.bool_]:
    """For each of the values, whether it lies in such a place."""
    if target.layout:
        return np.broadcast_to(_in_photo(target, actual), actual.shape)
    if target.kind is Kind.SOUND and actual.size >= _FRAME:
        return _in_sound(target, actual)
    return np.zeros(actual.shape, bool)


def _in_photo(target: Target, actual: NDArray[Any]) -> NDArray[np.bool_]:
    """A filter stays near the range of the expected pixels around each one."""
    reach = int(np.ceil(target.enlargement))
    low, high = _range_around(target.values, reach)
    beyond = np.abs(actual - actual.clip(low, high)).mean(axis=2, keepdims=True)
    floor = _JPEG_NOISE * target.span + target.is_integer
    errors = np.abs(actual - target.values)
    lines = _foreign_lines(target, actual, beyond > 2 * floor)
    if not _is_resampled(errors > _ROUNDING * target.span, has_detail=high - low > floor):
        is_wrong = errors.mean(axis=2, keepdims=True) > floor
        return _filled(is_wrong, *_BLOCKS) | _filled(beyond > floor, *_LINES) | lines

    is_far = beyond > 2 * floor + (high - low).mean(axis=2, keepdims=True)
    is_zero_black = target.values.min() > -floor  # Filters overshoot to black, but not to a grey.
    is_zero = (actual == 0).all(axis=2, keepdims=True)
    is_blank = is_zero & (is_far if is_zero_black else beyond > floor)
    blocks = [(rows * reach, columns * reach) for rows, columns in _BLOCKS]
    marks = _filled(is_far | is_blank, *blocks) | _filled(is_blank, *_LINES) | lines
    return marks if marks.any() else _foreign_areas(target, actual, reach, floor)


def _foreign_lines(
    target: Target, actual: NDArray[Any], strays: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whole rows and columns that stray, and are no thin lines of the photo.

    Antialiasing leaves a trace of such a line. Without it, only its even colour tells.
    """
    marks = np.zeros_like(strays)
    may_miss_lines = not (target.image and target.image.antialias)
    for axis in 0, 1:
        ours, theirs, far, own_marks = (
            np.moveaxis(array, axis, 0) for array in (target.values, actual, strays, marks)
        )
        if min(far.shape[:2]) < _MIN_LINE:
            continue
        rates = far.mean(axis=(1, 2))
        beside = np.pad(np.arange(len(rates)), 1, "reflect")
        before, after = beside[:-2], beside[2:]
        for at in np.flatnonzero(rates - np.minimum(rates[before], rates[after]) > _MIN_STRAYING):
            between = (ours[before[at]] + ours[after[at]]) / 2
            trace, line = (ours[at] - between).ravel(), (theirs[at] - between).ravel()
            has_trace = trace @ line > _MIN_TRACE * np.linalg.norm(trace) * np.linalg.norm(line)
            is_even = theirs[at][far[at, :, 0]].std(axis=0).mean() < _JPEG_NOISE * target.span
            own_marks[at] = not (has_trace or (may_miss_lines and is_even))
    return marks


def _foreign_areas(
    target: Target, actual: NDArray[Any], reach: int, floor: float
) -> NDArray[np.bool_]:
    """Small areas whose mean colour is none of those around, and far more so than elsewhere.

    A filter that skips pixels moves the mean of a fine pattern too, but leaves that area rough.
    """
    window = _AREA * reach, _AREA * reach
    if min(actual.shape[:2]) < 4 * window[0]:
        return np.zeros((*actual.shape[:2], 1), bool)

    def means(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(_over(np.add, values, window) / np.prod(window))

    ours, theirs = means(target.values), means(actual)
    beyond = np.abs(theirs - theirs.clip(*_range_around(ours, reach))).mean(axis=2, keepdims=True)
    variance = means((actual - target.values) ** 2) - (theirs - ours) ** 2
    aliasing = np.sqrt(variance.mean(axis=2, keepdims=True).clip(0)) / 4
    return _spread(beyond > 2 * floor + aliasing + 3 * np.quantile(beyond, 0.99), window)


def _range_around(values: NDArray[Any], reach: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least and the greatest value within so many pixels of each."""
    padded = np.pad(values, ((reach, reach), (reach, reach), (0, 0)), "edge")
    around = 2 * reach + 1, 2 * reach + 1
    return _over(np.minimum, padded, around), _over(np.maximum, padded, around)


def _in_sound(target: Target, actual: NDArray[Any]) -> NDArray[np.bool_]:
    """Resamplers dull the high tones or fold them down, and keep the low ones."""
    errors = actual - target.values
    expected = target.values - np.median(target.values)
    floor = 1 if target.is_integer else _PCM_NOISE
    if _is_resampled(errors != 0, has_detail=np.abs(expected) > floor):
        lows = _convolved(expected, _LOW_PASS)
        allowed = _power(lows) / 2 + 3 * _power(expected - lows) + (_CODEC_NOISE * target.span) ** 2
        is_far = _power(_convolved(errors, _LOW_PASS)) > allowed + floor**2
    else:
        is_far = _power(errors) > floor**2
    return np.asarray((is_far | _filled(actual == 0, _SILENCE)) & (np.abs(errors) > floor))


def _is_resampled(differs: NDArray[np.bool_], has_detail: NDArray[np.bool_]) -> bool:
    return bool(differs[has_detail].sum() >= _MIN_RESAMPLED * has_detail.sum())


def _power(samples: NDArray[Any]) -> NDArray[Any]:
    """The mean square of the frame around each sample."""
    return _convolved(samples**2, np.ones(_FRAME) / _FRAME)


def _convolved(samples: NDArray[Any], kernel: NDArray[Any]) -> NDArray[Any]:
    return np.convolve(samples.ravel(), kernel, "same").reshape(samples.shape)


def _filled(marks: NDArray[np.bool_], *windows: Window) -> NDArray[np.bool_]:
    """The marks that lie in some window which is all marks. A window is cut to the image."""
    filled = np.zeros_like(marks)
    for rows, columns in np.minimum(windows, marks.shape[:2]):
        filled |= _spread(_over(np.logical_and, marks, (rows, columns)), (rows, columns))
    return filled


def _spread(corners: NDArray[np.bool_], window: Window) -> NDArray[np.bool_]:
    """All the pixels of the windows whose top left corners are marked."""
    rows, columns = window
    padded = np.pad(corners, ((rows - 1,) * 2, (columns - 1,) * 2, (0, 0)))
    return _over(np.logical_or, padded, window)


def _over(combine: np.ufunc, values: NDArray[Any], window: Window) -> NDArray[Any]:
    """The values of each window of rows and columns, combined."""
    for axis, size in enumerate(window):
        layers = np.moveaxis(sliding_window_view(values, size, axis), -1, 0)
        values = functools.reduce(combine, layers)
    return values
