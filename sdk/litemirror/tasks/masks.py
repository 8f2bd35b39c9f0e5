"""From a model's coarse grids to masks with a value for each of the photo's pixels."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from PIL import Image

from litemirror.inputs.placement import Placement
from litemirror.tasks.answers import Box, Category, Ranking

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ROWS_AT_ONCE = 256
"""A turned crop needs coordinates for every pixel, which for a whole photo would be gigabytes."""


@attrs.frozen(eq=False, slots=False)
class ClassMap:
    """A class index for each cell of a ``grid`` that covers the input tensor."""

    grid: NDArray[Any]
    labels: Sequence[str]
    placement: Placement

    @functools.cached_property
    def coverage(self) -> Sequence[Category]:
        """The classes that occur, each with its share of the grid as its score."""
        indices, counts = np.unique(self.grid, return_counts=True)
        return Ranking(indices, counts / self.grid.size, self.labels)

    @functools.cached_property
    def mask(self) -> NDArray[Any]:
        """Each pixel has the class of the cell under its centre, or 0 outside the grid."""
        width, height = self.placement.photo_size
        to_column, to_row = _photo_to_grid(self.placement, self.grid)
        xs, ys = np.arange(width) + 0.5, np.arange(height) + 0.5
        rows, columns = self.grid.shape
        framed = np.pad(self.grid, 1)
        if not to_column[1] and not to_row[0]:  # Not turned: rows and columns are independent.
            wide = framed.take(_cell(to_column[0] * xs + to_column[2], columns), axis=1)
            return wide.take(_cell(to_row[1] * ys + to_row[2], rows), axis=0)
        mask = np.empty((height, width), self.grid.dtype)
        for top in range(0, height, _ROWS_AT_ONCE):
            band = ys[top : top + _ROWS_AT_ONCE, None]
            column = _cell(to_column[0] * xs + to_column[1] * band + to_column[2], columns)
            row = _cell(to_row[0] * xs + to_row[1] * band + to_row[2], rows)
            mask[top : top + _ROWS_AT_ONCE] = framed[row, column]
        return mask


def instance_mask(
    prototypes: NDArray[Any], weights: NDArray[Any], box: Box, placement: Placement
) -> NDArray[np.bool_]:
    """The pixels with their centres in ``box`` where the weighted sum of prototypes is over 0.

    ``prototypes`` has rows, columns and channels. The sum is scaled up bilinearly.
    """
    width, height = placement.photo_size
    mask = np.zeros((height, width), bool)
    left, right = math.ceil(box.x - 0.5), math.ceil(box.x + box.width - 0.5)
    top, bottom = math.ceil(box.y - 0.5), math.ceil(box.y + box.height - 0.5)
    if left < right and top < bottom:
        logits = np.asarray(prototypes @ weights, np.float32)
        matrix = _photo_to_grid(placement, logits)
        matrix[:, 2] += matrix[:, :2] @ (left, top)
        scaled = Image.fromarray(logits).transform(
            (right - left, bottom - top),
            Image.Transform.AFFINE,
            matrix.ravel().tolist(),
            Image.Resampling.BILINEAR,
        )
        mask[top:bottom, left:right] = np.asarray(scaled) > 0
    return mask


def _photo_to_grid(placement: Placement, grid: NDArray[Any]) -> NDArray[np.float64]:
    """The 2x3 matrix from the photo's pixels to the columns and rows of a grid."""
    (a, b, c), (d, e, f) = placement.matrix
    inverse = np.array([[e, -b, b * f - c * e], [-d, a, c * d - a * f]]) / (a * e - b * d)
    cells_per_pixel = np.divide(grid.shape[::-1], placement.tensor_size)
    matrix: NDArray[np.float64] = inverse * cells_per_pixel[:, None]
    return matrix


def _cell(positions: NDArray[Any], count: int) -> NDArray[np.intp]:
    """Indices into a grid that has a frame of one cell, where all that lies outside falls."""
    return np.asarray(np.floor(positions).clip(-1, count) + 1, np.intp)
