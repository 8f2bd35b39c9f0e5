"""Python's answer in the two plain files that a generated test compares its own with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror.apps.sources import percent_encoded
from litemirror.tasks.answers import Category, Keypoint
from litemirror.tasks.result import Result

if TYPE_CHECKING:
    from numpy.typing import NDArray


def answer_text(result: Result) -> str:
    """A line for each item: its numbers between spaces, a tab, and its percent-encoded label."""
    return "".join(_lines(result))


def pixel_runs(result: Result) -> bytes:
    """Each mask or picture as pairs of int32: a number of pixels, and their value."""
    return b"".join(_runs(plane.ravel()) for plane in _planes(result))


def _lines(result: Result) -> Iterator[str]:
    if result.class_map:
        yield _line(result.placement.photo_size)
    if result.image:
        yield _line(result.image.size)
    yield from map(_category_line, result.classes or result.coverage or ())
    yield from map(_keypoint_line, result.keypoints or ())
    for found in result.detections or ():
        yield _line((found.index, found.score, *attrs.astuple(found.box)), found.label)
        yield from map(_keypoint_line, found.keypoints or ())
    if result.embedding is not None:
        yield from (_line([value]) for value in result.embedding.tolist())


def _category_line(found: Category) -> str:
    return _line((found.index, found.score, found.head), found.label)


def _keypoint_line(point: Keypoint) -> str:
    return _line((point.x, point.y, point.z, point.score))


def _line(numbers: Sequence[float | None], label: str | None = None) -> str:
    text = " ".join(f"{number:.9g}" for number in numbers if number is not None)
    readable = text.replace("nan", "NaN").replace("inf", "Infinity")
    return f"{readable}\t{percent_encoded(label or '')}\n"


def _planes(result: Result) -> Iterator[NDArray[Any]]:
    masks = (found.make_mask() for found in result.detections or ())
    yield from (mask for mask in masks if mask is not None)
    if result.mask is not None:
        yield result.mask
    if result.image:
        bgra = np.asarray(result.image.convert("RGBA"))[..., [2, 1, 0, 3]]
        yield np.ascontiguousarray(bgra).view("<i4")  # 0xAARRGGBB


def _runs(values: NDArray[Any]) -> bytes:
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    counts = np.diff(starts, append=len(values))
    return np.stack([counts, values[starts]], axis=1).astype("<i4").tobytes()
