"""When two answers are the same, for ``verify`` and ``compare`` alike.

Two answers have *gaps*, each on one measure, such as a score or the overlap of two boxes. They are
the same if every gap is within the tolerance for its measure.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

_FARTHEST = 1e6
"""The distance of answers that cannot be compared at all."""


@attrs.frozen(kw_only=True)
class Tolerance:
    """The largest gap on each measure. The defaults suit two exports of one model.

    Attributes:
        lead: By how much one class may lead another, and still be behind it in the other answer.
        class_score: The difference in a class's score, where there are several classes.
        score: The difference in a detection's or a lone score. What lies this near its threshold
            may come and go.
        box: One minus the overlap (intersection over union) of two boxes.
        keypoint_score: The root mean square of the differences in the keypoints' scores.
        keypoint: A point's distance, as a fraction of the longer side of its box or of the photo.
        mask: One minus the overlap of a class's or a detection's pixels.
        image: The root mean square of the pixels' differences, as a fraction of 255 or of a depth
            map's range.
        embedding: One minus the cosine of two vectors.
        values: The root mean square of the differences in some values, as a fraction of their own.
        text: The characters that differ, as a fraction of the text's.
    """

    lead: float = 0
    class_score: float = 1
    score: float = 0.2
    box: float = 0.4
    keypoint_score: float = 0.2
    keypoint: float = 0.1
    mask: float = 0.25
    image: float = 0.05
    embedding: float = 0.05
    values: float = 0.1
    text: float = 0

    def __or__(self, other: Tolerance) -> Tolerance:
        """The wider of the two on each measure."""
        names = attrs.fields_dict(Tolerance)
        return Tolerance(**{name: max(getattr(self, name), getattr(other, name)) for name in names})


def _infinite_if_nan(size: float) -> float:
    return math.inf if math.isnan(size) else float(size)


@attrs.frozen
class Gap:
    """One difference, on a ``measure`` that is a field of ``Tolerance``.

    ``margin`` is how far the score of what differs lies over its threshold. A detection that may
    come and go may also move. ``is_other_class`` marks a detection that has only changed its class.
    ``is_shared`` marks an error that all boxes, points or cells of a mask share. That has no size
    of its own, since no noise does it. ``pixels`` is how far a box or a point has moved.
    """

    measure: str
    size: float = attrs.field(converter=_infinite_if_nan)
    words: str
    margin: float = math.inf
    is_other_class: bool = False
    is_shared: bool = False
    pixels: float = math.inf

    def counts(self, tolerance: Tolerance) -> bool:
        return self.margin > tolerance.score or math.isinf(self.size)

    def exceeds(self, tolerance: Tolerance) -> bool:
        return self.counts(tolerance) and self.size > getattr(tolerance, self.measure)

    def distance(self, tolerance: Tolerance) -> float:
        """Over 1 if it exceeds the tolerance, and else its fraction of that."""
        limit: float = getattr(tolerance, self.measure)
        if not self.size or not self.counts(tolerance):
            return 0
        return min(self.size / limit if limit else 1 + self.size, _FARTHEST)


@attrs.frozen
class Agreement:
    """The ``differences`` beyond the tolerance in words, largest first. It is true if none.

    ``distance`` is the largest gap as a multiple of its tolerance, so 1 or less if the answers are
    the same. ``largest`` is that gap in words, and empty for equal answers. ``shared`` has the
    errors that all parts share, which only ``verify`` holds against an answer.
    """

    differences: tuple[str, ...]
    distance: float
    largest: str
    shared: tuple[str, ...]

    @classmethod
    def of(cls, gaps: Iterable[Gap], tolerance: Tolerance) -> Agreement:
        ranked = sorted(gaps, key=lambda gap: -gap.distance(tolerance))
        distance = ranked[0].distance(tolerance) if ranked else 0.0
        differences = tuple(gap.words for gap in ranked if gap.exceeds(tolerance))
        shared = tuple(gap.words for gap in ranked if gap.is_shared and gap.counts(tolerance))
        return cls(differences, distance, ranked[0].words if distance else "", shared)

    def __bool__(self) -> bool:
        return not self.differences


def missing(owner: str, key: str) -> Gap:
    """For a part that the other answer lacks. No tolerance covers it."""
    return Gap("values", math.inf, f'{owner} has no "{key}"')


def root_mean_square(values: NDArray[Any]) -> float:
    return float(np.linalg.norm(values.ravel()) / math.sqrt(max(values.size, 1)))


def contrast(actual: float, expected: float, digits: int) -> str:
    """Such as "0.3, not 0.9", with more digits where those would look the same."""
    for count in range(digits, 10):
        if f"{actual:.{count}g}" != f"{expected:.{count}g}":
            return f"{actual:.{count}g}, not {expected:.{count}g}"
    return f"{actual:.{digits}g} in both"
