"""The places where a photo or audio has values that no decoder or filter would give.

A filter makes each value from its neighbours, and works alike everywhere. Single values and thin
lines may stray far, as where it hits a speck that ours averaged away. A whole block does not.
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
    padded = np.pad(target.values, ((reach, reach), (reach, reach), (0, 0)), "edge")
    around = 2 * reach + 1, 2 * reach + 1
    low, high = _over(np.minimum, padded, around), _over(np.maximum, padded, around)
    beyond = np.abs(actual - actual.clip(low, high)).mean(axis=2, keepdims=True)
    floor = _JPEG_NOISE * target.span + target.is_integer
    errors = np.abs(actual - target.values)
    if not _is_resampled(errors > _ROUNDING * target.span, has_detail=high - low > floor):
        is_wrong = errors.mean(axis=2, keepdims=True) > floor
        return _filled(is_wrong, *_BLOCKS) | _filled(beyond > floor, *_LINES)

    is_far = beyond > 2 * floor + (high - low).mean(axis=2, keepdims=True)
    is_zero_black = target.values.min() > -floor  # Filters overshoot to black, but not to a grey.
    is_zero = (actual == 0).all(axis=2, keepdims=True)
    is_blank = is_zero & (is_far if is_zero_black else beyond > floor)
    blocks = [(rows * reach, columns * reach) for rows, columns in _BLOCKS]
    return _filled(is_far | is_blank, *blocks) | _filled(is_blank, *_LINES)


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
        corners = _over(np.logical_and, marks, (rows, columns))
        padded = np.pad(corners, ((rows - 1,) * 2, (columns - 1,) * 2, (0, 0)))
        filled |= _over(np.logical_or, padded, (rows, columns))
    return filled


def _over(combine: np.ufunc, values: NDArray[Any], window: Window) -> NDArray[Any]:
    """The values of each window of rows and columns, combined."""
    for axis, size in enumerate(window):
        layers = np.moveaxis(sliding_window_view(values, size, axis), -1, 0)
        values = functools.reduce(combine, layers)
    return values
