"""A buffer of which only a part was written. The rest is zero, or what it held before."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.damage import damaged
from litemirror.golden.diagnosis.mistakes.padding import photo_area
from litemirror.golden.diagnosis.target import Target

_MIN_DETAIL = 0.03
"""Of the input's variation. Any two inputs may share a flat background, or silence."""
_LARGEST_RESIDUAL = 0.15
_ADVICE = (
    "Fill the whole buffer before each invoke: see to the loops' bounds, and to counts of bytes "
    "against counts of values."
)


def partly_written(target: Target, data: bytes) -> Finding | None:
    sent = target.as_sent(data)
    if sent is None:
        return None
    is_damaged = damaged(target, sent)
    if not is_damaged.any():
        return None
    if (sent[is_damaged] == 0).mean() > 0.9:
        is_left, what = sent == 0, "are zero, as if they were never written"
    else:
        is_left, what = _bounding_box(is_damaged), "are other ones, as if left from an older input"
    if not _is_rest_right(target, sent, is_left):
        return None
    place = _place(target, is_damaged)
    return Finding("partial_input", f"Values in {place} {what}. The rest is right. {_ADVICE}")


def _is_rest_right(target: Target, sent: NDArray[Any], is_left: NDArray[np.bool_]) -> bool:
    photo = photo_area(target)
    expected, is_rest = target.values[photo], ~is_left[photo]
    rest = expected[is_rest]
    if not rest.size or rest.var() * rest.size < _MIN_DETAIL * expected.var() * expected.size:
        return False
    return bool(np.mean((sent[photo][is_rest] - rest) ** 2) < _LARGEST_RESIDUAL * rest.var())


def _extent(marks: NDArray[np.bool_]) -> tuple[slice, slice]:
    rows, columns, _ = np.nonzero(marks)
    return slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)


def _bounding_box(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    box = np.zeros_like(marks)
    box[_extent(marks)] = True
    return box


def _place(target: Target, marks: NDArray[np.bool_]) -> str:
    rows, columns = (f"{span.start} to {span.stop - 1}" for span in _extent(marks))
    return f"rows {rows} and columns {columns}" if target.layout else f"samples {rows}"
