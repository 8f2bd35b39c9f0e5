"""A region of a picture, perhaps rotated, as a picture of its own."""

from __future__ import annotations

import math
import numbers
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from litemirror._core.settings import wrong_option
from litemirror.inputs.files import File
from litemirror.inputs.frames import CameraFrame
from litemirror.inputs.pictures import (
    COMPUTED_AT_ONCE,
    READ_AT_ONCE,
    Color,
    Indices,
    Picture,
    Planes,
    Size,
    check_size,
)
from litemirror.inputs.resizing import WEIGHT_BITS, WEIGHT_ONE, blend, corner_weights

PictureSource: TypeAlias = "File | Image.Image | NDArray[Any] | CameraFrame | Crop"

_LARGEST = 200_000
"""The limit on each of a crop's numbers, which keeps its positions within 32 bits."""


def _float(value: Any) -> Any:
    """NumPy's numbers as floats, so that positions are always computed in doubles."""
    return float(value) if isinstance(value, numbers.Real) else value


def _check_number(_: object, field: attrs.Attribute[Any], value: object) -> None:
    least = 0 if field.name in ("width", "height") else -_LARGEST
    if not isinstance(value, float) or not least < value < _LARGEST:
        raise wrong_option(field.name, f"a number above {least} and below {_LARGEST}", value)


@attrs.frozen(eq=False)
class Crop:
    """A region of a picture, for a model that looks closely at what another has found.

    The numbers are in the upright source's pixels. The region is rotated clockwise about its centre
    by ``angle`` degrees. What lies outside the source is the recipe's ``pad_color``. Results are
    mapped back to the whole photo, also through a crop of a crop.
    """

    source: PictureSource = attrs.field(repr=False)
    center_x: float = attrs.field(converter=_float, validator=_check_number)
    center_y: float = attrs.field(converter=_float, validator=_check_number)
    width: float = attrs.field(converter=_float, validator=_check_number)
    height: float = attrs.field(converter=_float, validator=_check_number)
    angle: float = attrs.field(default=0, converter=_float, validator=_check_number)

    def __attrs_post_init__(self) -> None:
        check_size(*self.size, "the crop")

    @property
    def size(self) -> Size:
        """The columns and rows of pixels that the region is sampled at."""
        return max(1, math.floor(self.width + 0.5)), max(1, math.floor(self.height + 0.5))

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The 3x3 affine map from the crop's pixels to its source's."""
        cos, sin = _direction(self.angle)
        columns, rows = self.size
        centre = [
            [self.width / columns, 0, -self.width / 2],
            [0, self.height / rows, -self.height / 2],
            [0, 0, 1],
        ]
        turn = [[cos, -sin, self.center_x], [sin, cos, self.center_y], [0, 0, 1]]
        return np.array(turn, np.float64) @ np.array(centre, np.float64)


@attrs.frozen(eq=False)
class CroppedPicture(Picture):
    """The pixels of a crop, each blended from the four nearest of ``source``."""

    source: Picture
    crop: Crop
    outside: Color

    @property
    def size(self) -> Size:
        return self.crop.size

    def sample(self, columns: Indices, rows: Indices) -> Planes:
        columns, column_order = np.unique(columns, return_inverse=True)
        rows, row_order = np.unique(rows, return_inverse=True)
        return self._sample_sorted(columns, rows).take(row_order, 1).take(column_order, 2)

    def _sample_sorted(self, columns: Indices, rows: Indices) -> Planes:
        """Halves a large area until both it and the part of the source under it are small."""
        width, height = columns[-1] - columns[0], rows[-1] - rows[0]
        is_small = len(columns) * len(rows) <= COMPUTED_AT_ONCE
        if is_small and (width + height) ** 2 <= READ_AT_ONCE:
            return self._blend_at(*self._positions(columns, rows))
        if width > height:
            halves = [self._sample_sorted(half, rows) for half in np.array_split(columns, 2)]
            return np.concatenate(halves, axis=2)
        halves = [self._sample_sorted(columns, half) for half in np.array_split(rows, 2)]
        return np.concatenate(halves, axis=1)

    def _positions(self, columns: Indices, rows: Indices) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each pixel's x and y in the source, in fixed point."""
        crop = self.crop
        cos, sin = _direction(crop.angle)
        across = (columns + 0.5) * (crop.width / crop.size[0]) - crop.width / 2
        down = (rows[:, None] + 0.5) * (crop.height / crop.size[1]) - crop.height / 2
        x = _fixed_point(across * cos) + _fixed_point(crop.center_x - 0.5 - down * sin)
        y = _fixed_point(across * sin) + _fixed_point(crop.center_y - 0.5 + down * cos)
        return x, y

    def _blend_at(self, x: NDArray[Any], y: NDArray[Any]) -> Planes:
        left, top = x >> WEIGHT_BITS, y >> WEIGHT_BITS
        columns = np.arange(left.min(), left.max() + 2)
        rows = np.arange(top.min(), top.max() + 2)
        patch = self._source_or_outside(columns, rows)
        top_left = (top - rows[0]) * len(columns) + (left - columns[0])
        corners = np.add.outer([[0, 1], [len(columns), len(columns) + 1]], top_left)
        pixels = patch.reshape(len(patch), -1).take(corners, axis=1)
        return blend(pixels, corner_weights(x & (WEIGHT_ONE - 1), y & (WEIGHT_ONE - 1)))

    def _source_or_outside(self, columns: Indices, rows: Indices) -> Planes:
        width, height = self.source.size
        patch = self.source.sample(columns.clip(0, width - 1), rows.clip(0, height - 1))
        color = np.array([*self.outside, 0], np.uint8)[: len(patch), None, None]
        patch[:, :, (columns < 0) | (columns >= width)] = color
        patch[:, (rows < 0) | (rows >= height)] = color
        return patch


def _direction(angle: float) -> tuple[float, float]:
    """The cosine and sine, rounded so that the last digit of a maths library does not matter."""
    radians = angle * (math.pi / 180)
    cos, sin = (math.floor(f(radians) * 2**24 + 0.5) / 2**24 for f in (math.cos, math.sin))
    return cos, sin


def _fixed_point(pixels: NDArray[Any]) -> NDArray[np.int32]:
    return np.asarray(np.floor(pixels * WEIGHT_ONE + 0.5), np.int32)
