"""The resizing filters. docs/inputs.md defines their arithmetic, which app code repeats."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from litemirror.inputs.geometry import Axis
from litemirror.inputs.pictures import Indices, Picture, Planes, strips
from litemirror.inputs.recipes import ImageRecipe

if TYPE_CHECKING:
    from numpy.typing import NDArray

WEIGHT_BITS = 11
WEIGHT_ONE = 1 << WEIGHT_BITS

_BLENDED_AT_ONCE = 1 << 14
"""So few pixels that the 32-bit sums of their neighbours stay in the processor's cache."""


def resize(picture: Picture, x: Axis, y: Axis, recipe: ImageRecipe) -> Planes:
    """The picture at its new size by the recipe's filter, in one plane if the recipe is grey."""
    is_grey = recipe.color == "grayscale"
    keeps_size = all(axis.old == axis.new and axis.step == 1 for axis in (x, y))
    if keeps_size or recipe.filter == "nearest":
        planes = picture.sample(_nearest(x), _nearest(y))
        return to_grey(planes) if is_grey else planes
    if recipe.antialias:
        return _antialiased(picture, x, y, Image.Resampling[recipe.filter.upper()], is_grey)
    return _four_pixels(picture, x, y, is_grey)


def to_grey(planes: Planes) -> Planes:
    """The one plane of brightness, exactly as Pillow's mode L has it."""
    red, green, blue = planes[:3].astype(np.int32)
    grey = (red * 19595 + green * 38470 + blue * 7471 + (1 << 15)) >> 16
    return np.asarray(grey[None], np.uint8)


def blend(corners: NDArray[np.uint8], right: NDArray[Any], below: NDArray[Any]) -> Planes:
    """The weighted mean of each pixel's four neighbours, rounded once.

    The axes of ``corners`` are channel, upper or lower, left or right, row and column. ``right``
    and ``below`` are the weights of those neighbours, out of ``WEIGHT_ONE``.
    """
    sides = corners[:, 0].astype(np.int32)
    sides *= WEIGHT_ONE - below
    lower = corners[:, 1].astype(np.int32)
    lower *= below
    sides += lower
    total = sides[:, 0] * (WEIGHT_ONE - right)
    total += sides[:, 1] * right
    total += 1 << (2 * WEIGHT_BITS - 1)
    total >>= 2 * WEIGHT_BITS
    return np.asarray(total, np.uint8)


def _four_pixels(picture: Picture, x: Axis, y: Axis, is_grey: bool) -> Planes:
    columns, right = _neighbours(x)
    rows, below = _neighbours(y)
    samples = picture.sample(columns.ravel(), rows.ravel())
    if is_grey:
        samples = to_grey(samples)
    corners = samples.reshape(-1, 2, y.new, 2, x.new).swapaxes(2, 3)
    planes = np.empty((len(samples), y.new, x.new), np.uint8)
    count = max(1, _BLENDED_AT_ONCE // x.new)
    for top in range(0, y.new, count):
        part = slice(top, top + count)
        planes[:, part] = blend(corners[..., part, :], right, below[part, None])
    return planes


@functools.lru_cache(maxsize=64)
def _neighbours(axis: Axis) -> tuple[Indices, NDArray[np.int32]]:
    """The old pixels before and after each new one, in two rows, and the weight of the second."""
    pixel = 2 * axis.step.denominator
    from_centre = (2 * np.arange(axis.new, dtype=np.int64) + 1 - axis.new) * axis.step.numerator
    last = (axis.old - 1) * pixel
    before, remainder = np.divmod((last // 2 + from_centre).clip(0, last), pixel)
    after = np.minimum(before + 1, axis.old - 1)
    weight = (remainder * WEIGHT_ONE + pixel // 2) // pixel
    return np.array([before, after], np.intp), weight.astype(np.int32)


@functools.lru_cache(maxsize=64)
def _nearest(axis: Axis) -> Indices:
    """The old pixel under each new one. The running sum settles ties as Pillow does."""
    start, end = np.float32(float(axis.start)), np.float32(float(axis.end))
    step = float(end - start) / axis.new
    steps = np.full(axis.new, step)
    steps[0] = float(start) + step * 0.5
    return np.asarray(np.minimum(steps.cumsum(), axis.old - 1), np.intp)


def _antialiased(
    picture: Picture, x: Axis, y: Axis, kernel: Image.Resampling, is_grey: bool
) -> Planes:
    """Pillow's filter, one axis a call, because its releases differ in the order of the two."""
    mode = "L" if is_grey else picture.image((0, 0, 1, 1)).mode
    if mode == "RGBA":
        mode = "RGBa"  # Each pixel's colour counts by its alpha.
    narrow = Image.new(mode, (x.new, y.old))
    for strip in strips((0, 0, x.old, y.old)):
        part = picture.image(strip)
        if part.mode != mode:
            part = part.convert(mode)
        box = float(x.start), 0, float(x.end), part.height
        narrow.paste(part.resize((x.new, part.height), kernel, box), strip[:2])
    resized = narrow.resize((x.new, y.new), kernel, (0, float(y.start), x.new, float(y.end)))
    if mode == "RGBa":
        resized = resized.convert("RGBA")
    return np.atleast_3d(np.asarray(resized)).transpose(2, 0, 1)
