"""Oriented boxes, as rows of a centre, a size and a clockwise angle in radians."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror.inputs.image.placement import Placement
from litemirror.tasks.answers.boxes import Box, Polygon
from litemirror.tasks.decoders.geometry import upright_boxes

_CORNER_SIGNS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
_TINY = 1e-7
"""It keeps an empty box from dividing by zero."""


def suppress_oriented(
    boxes: NDArray[Any], classes: NDArray[Any], max_overlap: float, most: int
) -> list[int]:
    """Which of the boxes, given best first, overlap no better one of their class, kept or not."""
    gaussians = _gaussians(boxes)
    kept: list[int] = []
    for at in range(len(boxes)):
        if len(kept) == most:
            break
        better = gaussians[:, :at][:, classes[:at] == classes[at]]
        if not (_overlap(gaussians[:, at], better) > max_overlap).any():
            kept.append(at)
    return kept


def photo_polygon(box: NDArray[Any], placement: Placement) -> tuple[Polygon, Box]:
    """Its four corners in the photo, and the upright box around them."""
    cos, sin = np.cos(box[4]), np.sin(box[4])
    corners = box[:2] + (_CORNER_SIGNS * box[2:4] / 2) @ [[cos, sin], [-sin, cos]]
    points = placement.to_photo(corners)
    (upright,) = upright_boxes(points[None].clip(0, placement.photo_size))
    return tuple((x, y) for x, y in points.tolist()), upright


def _gaussians(boxes: NDArray[Any]) -> NDArray[Any]:
    """Columns of a mean's x and y, and a covariance's xx, yy and xy."""
    x, y, width, height, angle = boxes.T
    along, across = width * width / 12, height * height / 12
    cos, sin = np.cos(angle), np.sin(angle)
    xx = along * cos * cos + across * sin * sin
    yy = along * sin * sin + across * cos * cos
    return np.array([x, y, xx, yy, (along - across) * cos * sin])


def _overlap(first: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """One minus the Hellinger distance, which Ultralytics calls ProbIoU."""
    dx, dy = others[0] - first[0], others[1] - first[1]
    xx, yy, xy = mean = (others[2:] + first[2:, None]) / 2
    offset = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / _determinant(mean) / 8
    spread = _determinant(mean) / np.sqrt(_determinant(first[2:]) * _determinant(others[2:]))
    distance = np.maximum(offset + np.log(spread) / 2, 0)
    return np.asarray(1 - np.sqrt(1 - np.exp(-distance)))


def _determinant(covariance: NDArray[Any]) -> NDArray[Any]:
    xx, yy, xy = covariance
    return np.asarray(np.maximum(xx * yy - xy * xy, _TINY))
