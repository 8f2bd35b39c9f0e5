"""Rectangles, and how far they overlap. In arrays, a box is left, top, right and bottom."""

import sys
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray


@attrs.frozen
class Box:
    """A rectangle by its top left corner and its size, clipped to the photo."""

    x: float
    y: float
    width: float
    height: float


def overlaps(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The intersection over the union of each of the ``first`` boxes with each ``second`` one."""
    return overlap(first.T[:, :, None], second.T)


def overlap(first: Iterable[Any], second: NDArray[Any]) -> NDArray[Any]:
    """For pairs of boxes, whose four sides lie along the first axis."""
    left, top, right, bottom = first
    other_left, other_top, other_right, other_bottom = second
    width = np.minimum(right, other_right) - np.maximum(left, other_left)
    height = np.minimum(bottom, other_bottom) - np.maximum(top, other_top)
    intersection = np.maximum(width, 0) * np.maximum(height, 0)
    area = (right - left) * (bottom - top)
    other_area = (other_right - other_left) * (other_bottom - other_top)
    union = area + other_area - intersection
    ratios: NDArray[Any] = intersection / np.maximum(union, sys.float_info.min)
    return ratios
