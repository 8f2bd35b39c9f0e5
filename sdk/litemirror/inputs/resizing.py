"""The resizing filters. docs/inputs.md defines their arithmetic, which app code repeats."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from litemirror.inputs.geometry import Axis
from litemirror.inputs.pictures import (
    COMPUTED_AT_ONCE,
    Indices,
    Picture,
    Planes,
    check_size,
    planes_of,
    strips,
)

WEIGHT_BITS = 11
WEIGHT_ONE = 1 << WEIGHT_BITS


def resize(
    picture: Picture, x: Axis, y: Axis, filter: str, antialias: bool, is_grey: bool
) -> Planes:
    """The picture at its new size, in one plane if it is to be grey."""
    if all(axis.old == axis.new and axis.step == 1 for axis in (x, y)):
        planes = picture.planes()
    elif filter == "nearest":
        planes = picture.sample(_nearest(x), _nearest(y))
    elif antialias:
        return _antialiased(picture, x, y, Image.Resampling[filter.upper()], is_grey)
    else:
        return _four_pixels(picture, x, y, is_grey)
    return to_grey(planes) if is_grey else planes


def to_grey(planes: Planes) -> Planes:
    """The one plane of brightness, exactly as Pillow's mode L has it."""
    red, green, blue = planes[:3].astype(np.int32)
    grey = (red * 19595 + green * 38470 + blue * 7471 + (1 << 15)) >> 16
    return np.asarray(grey[None], np.uint8)


def corner_weights(right: NDArray[Any], below: NDArray[Any]) -> NDArray[np.int32]:
    """The weights for ``blend``, from those of the right and lower neighbours in fixed point."""
    vertical = np.array([WEIGHT_ONE - below, below], np.int32)
    horizontal = np.array([WEIGHT_ONE - right, right], np.int32)
    return vertical[:, None] * horizontal


def blend(corners: NDArray[np.uint8], weights: NDArray[np.int32]) -> Planes:
    """The weighted mean of each pixel's four neighbours, rounded once.

    The axes of ``corners`` are channel, upper or lower, left or right, row and column.
    """
    planes = np.empty((len(corners), *corners.shape[3:]), np.uint8)
    for plane, neighbours in zip(planes, corners, strict=True):
        products = neighbours.astype(np.int32, order="C")
        products *= weights
        upper, lower = products
        upper += lower
        total, right_side = upper
        total += right_side
        total += 1 << (2 * WEIGHT_BITS - 1)
        total >>= 2 * WEIGHT_BITS
        plane[:] = total
    return planes


def _four_pixels(picture: Picture, x: Axis, y: Axis, is_grey: bool) -> Planes:
    bands = []
    for _, top, _, bottom in strips((0, 0, x.new, y.new), COMPUTED_AT_ONCE):
        columns, rows, weights = _band(x, y, top, bottom)
        samples = picture.sample(columns, rows)
        if is_grey:
            samples = to_grey(samples)
        corners = samples.reshape(len(samples), 2, -1, 2, x.new).swapaxes(2, 3)
        bands.append(blend(corners, weights))
    return np.concatenate(bands, axis=1)


@functools.lru_cache(maxsize=32)
def _band(x: Axis, y: Axis, top: int, bottom: int) -> tuple[Indices, Indices, NDArray[np.int32]]:
    """The old columns and rows that some new rows are blended from, and their weights."""
    columns, right = _neighbours(x, np.arange(x.new))
    rows, below = _neighbours(y, np.arange(top, bottom))
    return columns, rows, corner_weights(right[None], below[:, None])


def _neighbours(axis: Axis, new: Indices) -> tuple[Indices, NDArray[Any]]:
    """The old pixels before these new ones, then those after them, and the weights of those."""
    pixel = 2 * axis.step.denominator
    from_centre = (2 * new.astype(np.int64) + 1 - axis.new) * axis.step.numerator
    last = (axis.old - 1) * pixel
    before, remainder = np.divmod((last // 2 + from_centre).clip(0, last), pixel)
    after = np.minimum(before + 1, axis.old - 1)
    return np.concatenate([before, after]), (remainder * WEIGHT_ONE + pixel // 2) // pixel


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
    check_size(x.new, y.old, f"a picture of {x.old}x{y.old}, with its width resized,")
    narrow = Image.new(mode, (x.new, y.old))
    for strip in strips((0, 0, x.old, y.old)):
        part = picture.image(strip)
        if part.mode != mode:
            part = part.convert(mode)
        box = float(x.start), 0, float(x.end), part.height
        narrow.paste(part.resize((x.new, part.height), kernel, box), strip[:2])
    resized = narrow.resize((x.new, y.new), kernel, (0, float(y.start), x.new, float(y.end)))
    return planes_of(resized.convert("RGBA") if mode == "RGBa" else resized)
