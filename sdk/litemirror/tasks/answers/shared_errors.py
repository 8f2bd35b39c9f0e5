"""Errors that all boxes or all points share. Noise has no pattern, so no tolerance covers them.

Each pattern is fitted to the other answer. It is the cause if what it leaves unexplained is so
little that noise would hardly ever do that.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from litemirror.inputs.image.placement import Placement
from litemirror.tasks.answers.boxes import Polygon
from litemirror.tasks.answers.gaps import Gap, root_mean_square

Points = NDArray[Any]
"""With x and y on the last axis. A box is two of them."""

_MIN_ERROR = 0.025
"""Of the size of a box, or of a set of points."""
_MIN_FITTED_ERROR = 0.06
"""For one box, whose four sides say little. It shrinks with the root of their number."""
_MIN_PIXELS = 1.5
"""Of the photo and of the tensor. An app may round by as much, and a resize filter shift."""
_CHANCE = 0.002
_MAX_UNEXPLAINED = 0.4
_MIN_ANGLE = 4
"""Degrees."""
_UPRIGHT = 0.1


class _Pattern(NamedTuple):
    """The ``places`` that an error gives, once so many ``parameters`` of it have been fitted."""

    words: str
    places: Points
    parameters: int


def point_errors(ours: Points, theirs: Points, placement: Placement, noun: str) -> Iterator[Gap]:
    """``noun`` is a plural, such as "keypoints of the face"."""
    sizes = np.ptp(ours, axis=0).max() * np.ones((len(ours), 1))
    patterns = _moved_or_scaled(ours, theirs, sizes)
    return _errors(ours, theirs, sizes, placement, noun, patterns)


def box_errors(ours: Points, theirs: Points, placement: Placement) -> Iterator[Gap]:
    sizes = _longer_sides(ours)
    patterns = _box_patterns(ours, theirs, sizes, placement)
    return _errors(ours, theirs, sizes, placement, "boxes", patterns)


def _box_patterns(
    ours: Points, theirs: Points, sizes: NDArray[Any], placement: Placement
) -> Iterator[_Pattern]:
    """Boxes may or may not have been clipped to the photo after the error."""
    from_centre = ours - ours.mean(axis=1, keepdims=True)
    grown, (growth,) = _fitted(ours, theirs, sizes, [from_centre])
    patterns = [
        *_moved_or_scaled(ours, theirs, sizes),
        _Pattern(f"have {1 + growth:.0%} of their size", grown, 1),
    ]
    yield from patterns
    yield from (own._replace(places=own.places.clip(0, placement.photo_size)) for own in patterns)


def square_errors(ours: Points, theirs: Points, placement: Placement) -> Iterator[Gap]:
    """Of boxes from a model that was shown only the centre square."""
    words = "lie as if the centre square were the whole photo"
    pattern = _Pattern(words, from_square(ours, placement), 0)
    return _errors(ours, theirs, _longer_sides(ours), placement, "confident boxes", [pattern])


def angle_errors(ours: Sequence[Polygon], theirs: Sequence[Polygon]) -> Iterator[Gap]:
    """Of oriented boxes."""
    expected, actual = (np.array(list(map(_angle, side))) for side in (ours, theirs))
    error = root_mean_square(_folded(actual - expected))
    # A small box whose corners have been rounded to pixels has lost its angle.
    diagonal = max(math.dist(polygon[0], polygon[2]) for polygon in ours)
    if math.radians(error) * diagonal / 2 < _MIN_PIXELS:
        return
    if error > _MIN_ANGLE / 2 and np.abs(_folded(actual)).max() < _UPRIGHT:
        yield Gap("box", 0, "all oriented boxes are upright: their angles are 0", is_shared=True)
    elif error > 2 * _MIN_ANGLE and root_mean_square(_folded(actual + expected)) < error / 3:
        yield Gap("box", 0, "all oriented boxes are turned the wrong way", is_shared=True)


def from_square(points: Points, placement: Placement) -> Points:
    """Where an app puts the points if it feeds the centre square, and takes it for the photo."""
    photo = np.array(placement.photo_size)
    stretched = (points - photo / 2) * photo / photo.min() + photo / 2
    return np.asarray(stretched.clip(0, photo))


def _longer_sides(boxes: Points) -> NDArray[Any]:
    return np.asarray(np.ptp(boxes, axis=1).max(axis=1).reshape(-1, 1, 1).clip(1))


def _errors(
    ours: Points,
    theirs: Points,
    sizes: NDArray[Any],
    placement: Placement,
    noun: str,
    patterns: Iterable[_Pattern],
) -> Iterator[Gap]:
    """The simplest pattern that explains the difference, if that is more than rounding."""
    tensor_pixel = max(placement.seen_side / max(placement.tensor_size), 1)
    error = root_mean_square((theirs - ours) / sizes)
    if not error > _MIN_ERROR or root_mean_square(theirs - ours) < _MIN_PIXELS * tensor_pixel:
        return
    for words, places, parameters in sorted(patterns, key=lambda pattern: pattern.parameters):
        unexplained = root_mean_square((theirs - places) / sizes) / error
        freedom = ours.size - parameters
        if freedom <= 0 or (parameters and error < _MIN_FITTED_ERROR / math.sqrt(len(ours))):
            continue
        if unexplained < min(_CHANCE ** (1 / freedom), _MAX_UNEXPLAINED):
            yield Gap("box", 0, f"all {noun} {words}", is_shared=True)
            return


def _moved_or_scaled(ours: Points, theirs: Points, sizes: NDArray[Any]) -> Iterator[_Pattern]:
    axes = [np.broadcast_to(axis, ours.shape) for axis in np.eye(2)]
    moved, (right, down) = _fitted(ours, theirs, sizes, axes)
    yield _Pattern(f"are moved by {right:.0f} pixels in x and {down:.0f} in y", moved, 2)
    scaled, (growth,) = _fitted(ours, theirs, sizes, [ours])
    yield _Pattern(f"are scaled to {1 + growth:.0%}", scaled, 1)
    for name, axis in zip("xy", axes, strict=True):
        scaled, (growth, _) = _fitted(ours, theirs, sizes, [ours * axis, axis])
        yield _Pattern(f"are scaled to {1 + growth:.0%} along {name}", scaled, 2)
    mapped, _ = _fitted(ours, theirs, sizes, [*axes, *(ours * axis for axis in axes)])
    yield _Pattern("are scaled and moved alike", mapped, 4)


def _fitted(
    ours: Points, theirs: Points, sizes: NDArray[Any], moves: Sequence[Points]
) -> tuple[Points, NDArray[Any]]:
    """Our points after the amounts of each move that bring them nearest, and those amounts."""
    columns = np.stack([(move / sizes).ravel() for move in moves], axis=1)
    errors = ((theirs - ours) / sizes).ravel()
    if not (np.isfinite(columns).all() and np.isfinite(errors).all()):
        return ours, np.zeros(len(moves))
    amounts = np.linalg.lstsq(columns, errors, rcond=None)[0]
    return ours + np.tensordot(amounts, moves, 1), amounts


def _angle(polygon: Polygon) -> float:
    """Of its longest side, in degrees."""
    corners = [complex(x, y) for x, y in polygon]
    side = max((corners[1] - corners[0], corners[2] - corners[1]), key=abs)
    return math.degrees(math.atan2(side.imag, side.real))


def _folded(angles: NDArray[Any]) -> NDArray[Any]:
    """From -45 to 45 degrees, since a quarter turn only swaps a box's sides."""
    return np.asarray((angles + 45) % 90 - 45)
