"""Answers that are arrays: masks by overlap, and the others by their similarity."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror.tasks.agreement.gaps import Gap
from litemirror.tasks.answers import name_of

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL import Image

    from litemirror.tasks.masks import ClassMap

_LEAST_AREA = 0.02
"""Of the picture. A smaller class counts as this large, so that a few pixels may come and go."""
_MOST_CLASSES = 50


def mask_distance(expected: NDArray[Any], actual: NDArray[Any], least_pixels: float) -> float:
    """One minus the overlap of two masks of bools."""
    union = max(int(np.count_nonzero(expected | actual)), least_pixels, 1)
    return float(np.count_nonzero(expected ^ actual) / union)


def mask_gaps(expected: ClassMap, actual: ClassMap) -> Iterator[Gap]:
    ours, theirs = expected.grid, actual.grid
    if ours.shape != theirs.shape or expected.placement != actual.placement:
        ours, theirs = expected.mask, actual.mask
    if ours.shape != theirs.shape:
        yield Gap("mask", math.inf, "the mask has another size")
        return
    largest = (*actual.coverage[:_MOST_CLASSES], *expected.coverage[:_MOST_CLASSES])
    classes = {category.index: category for category in largest}
    for index, category in classes.items():
        was, now = ours == index, theirs == index
        size = mask_distance(was, now, _LEAST_AREA * ours.size)
        words = (
            f"{name_of(category)} covers {now.mean():.1%} of the picture for {was.mean():.1%}, "
            f"and {size:.0%} of its pixels differ"
        )
        yield Gap("mask", size, words)


def image_gaps(expected: Image.Image, actual: Image.Image) -> Iterator[Gap]:
    resized = actual.convert(expected.mode).resize(expected.size)
    levels = root_mean_square(np.asarray(expected, float) - np.asarray(resized, float))
    yield Gap("image", levels / 255, f"the picture's pixels are {levels:.3g} of 255 off")


def embedding_gaps(expected: NDArray[Any], actual: NDArray[Any]) -> Iterator[Gap]:
    if expected.shape != actual.shape:
        words = f"the embedding has {actual.size} values, not {expected.size}"
        yield Gap("embedding", math.inf, words)
    elif not np.array_equal(expected, actual, equal_nan=True):
        ours, theirs = expected.astype(float), actual.astype(float)
        lengths = np.linalg.norm(ours) * np.linalg.norm(theirs)
        cosine = ours @ theirs / lengths if lengths else 0
        words = f"the embedding has a cosine of {cosine:.6g} with the expected one"
        yield Gap("embedding", np.maximum(1 - cosine, 0), words)


def output_gaps(expected: Sequence[NDArray[Any]], actual: Sequence[NDArray[Any]]) -> Iterator[Gap]:
    """Exports shuffle their outputs, so each is held against the nearest that is left."""
    left = list(actual)
    for position, ours in enumerate(expected):
        distances = [_values_distance(ours, theirs) for theirs in left]
        size = min(distances, default=math.inf)
        if math.isinf(size):
            yield Gap("values", size, f"output {position} has another shape, or NaN")
        else:
            del left[distances.index(size)]
            yield Gap("values", size, f"output {position} is {size:.1%} off")


def root_mean_square(values: NDArray[Any]) -> float:
    return float(np.linalg.norm(values.ravel()) / math.sqrt(max(values.size, 1)))


def _values_distance(expected: NDArray[Any], actual: NDArray[Any]) -> float:
    """For indices, bools and text, it is the share that differs."""
    if expected.squeeze().shape != actual.squeeze().shape:
        return math.inf
    ours, theirs = expected.ravel(), actual.ravel()
    if not {ours.dtype.kind, theirs.dtype.kind} <= {"f", "c"}:
        return float(np.count_nonzero(ours != theirs) / max(ours.size, 1))
    differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    error = np.linalg.norm(np.abs(ours[differs] - theirs[differs]).astype(float))
    if not np.isfinite(error):
        return math.inf
    sizes = [np.linalg.norm(np.abs(v[np.isfinite(v)]).astype(float)) for v in (ours, theirs)]
    return float(error / max(sizes)) if error else 0.0
