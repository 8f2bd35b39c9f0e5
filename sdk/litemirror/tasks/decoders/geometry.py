"""Boxes and points: their non-maximum suppression (NMS), and their way back to the photo.

A box is a row of left, top, right and bottom. All arithmetic is in float64.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror.inputs.image.placement import Placement
from litemirror.tasks.answers.boxes import Box, overlap
from litemirror.tasks.answers.keypoints import Keypoint

_CORNERS = np.array([[0, 1], [2, 1], [0, 3], [2, 3]])
"""Where the x and the y of each of its four corners stand in a box."""


def pixels_per_unit(units: str, placement: Placement) -> tuple[int, int]:
    """The factors for x and y from normalized coordinates ("shares") or pixels to pixels."""
    return placement.tensor_size if units == "shares" else (1, 1)


def in_pixels(values: NDArray[Any], units: str, placement: Placement) -> NDArray[np.float64]:
    """Rows of x and y in turns, in the tensor's pixels."""
    factors = pixels_per_unit(units, placement) * (values.shape[1] // 2)
    return np.asarray(values * np.array(factors, float))


def corners_of(centres_and_sizes: NDArray[Any]) -> NDArray[Any]:
    centres, halves = centres_and_sizes[:, :2], centres_and_sizes[:, 2:4] / 2
    return np.concatenate([centres - halves, centres + halves], axis=1)


def best_first(scores: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    """The order of candidates: by score, then by class, then as the model gave them."""
    order: NDArray[np.intp] = np.lexsort((classes, -scores))
    return order


def suppress(
    boxes: NDArray[Any], classes: NDArray[Any] | None, max_overlap: float, most: int
) -> list[int]:
    """Which of the boxes, given best first, overlap no better one of their class that is kept.

    Without ``classes``, any box may suppress any other. One that is not finite is never kept.
    """
    classes = np.zeros(len(boxes), int) if classes is None else classes
    sides = np.ascontiguousarray(boxes.T)
    is_open = np.isfinite(boxes).all(axis=1)
    kept: list[int] = []
    while len(kept) < most and is_open.any():
        best = int(is_open.argmax())
        kept.append(best)
        is_open[best] = False
        # Few boxes touch it at all, and finding those is far cheaper than measuring all overlaps.
        box = left, top, right, bottom = boxes[best].tolist()
        touches = (sides[0] < right) & (sides[1] < bottom) & (sides[2] > left) & (sides[3] > top)
        (rivals,) = (is_open & touches & (classes == classes[best])).nonzero()
        is_open[rivals] = overlap(box, sides.take(rivals, axis=1)) <= max_overlap
    return kept


def photo_boxes(boxes: NDArray[Any], placement: Placement, *, clipped: bool = True) -> list[Box]:
    """Boxes in the tensor's pixels, as the upright boxes around them in the photo."""
    corners = placement.to_photo(boxes.take(_CORNERS, axis=1))
    if clipped:
        corners = np.minimum(np.maximum(corners, 0), placement.photo_size)
    return upright_boxes(corners)


def upright_boxes(polygons: NDArray[Any]) -> list[Box]:
    starts, ends = polygons.min(axis=1).tolist(), polygons.max(axis=1).tolist()
    return [
        Box(left, top, right - left, bottom - top)
        for (left, top), (right, bottom) in zip(starts, ends, strict=True)
    ]


def photo_keypoints(
    points: NDArray[Any],
    placement: Placement,
    depths: NDArray[Any] | None = None,
    scores: NDArray[Any] | None = None,
) -> tuple[Keypoint, ...]:
    """Rows of x and y, and their depths, in the tensor's pixels, as keypoints in the photo."""
    xs, ys = placement.to_photo(points).T.tolist()
    nothing = [None] * len(points)
    zoom = math.hypot(*placement.matrix[:, 0].tolist())
    zs = nothing if depths is None else (depths * zoom).tolist()
    return tuple(map(Keypoint, xs, ys, zs, nothing if scores is None else scores.tolist()))
