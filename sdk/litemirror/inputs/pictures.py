"""Pictures whose pixels are read only where they are needed.

A large photo is then never copied whole, and a camera frame is converted only where it is sampled.
"""

from __future__ import annotations

import abc
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

import attrs
import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from numpy.typing import NDArray

Size: TypeAlias = tuple[int, int]
"""Width and height."""
Region: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom."""
Indices: TypeAlias = "NDArray[np.intp]"
Planes: TypeAlias = "NDArray[np.uint8]"
"""Pixels by channel, row and column. The channels are red, green, blue and perhaps alpha."""

PIXELS_AT_ONCE = 1 << 21
"""The most pixels that one step works on, which bounds the memory of its temporary arrays."""


class Picture(abc.ABC):
    """An upright picture with 8 bits a channel."""

    __slots__ = ()

    @property
    @abc.abstractmethod
    def size(self) -> Size: ...

    @abc.abstractmethod
    def sample(self, columns: Indices, rows: Indices) -> Planes:
        """The pixels at which these columns and rows cross."""

    def image(self, region: Region) -> Image.Image:
        """A part of the picture, in mode RGB or RGBA. The caller must not change it."""
        left, top, right, bottom = region
        planes = self.sample(np.arange(left, right), np.arange(top, bottom))
        mode = "RGBA"[: len(planes)]
        return Image.merge(mode, [Image.fromarray(plane) for plane in planes])

    def to_image(self) -> Image.Image:
        """The whole picture as a new RGB image."""
        whole = Image.new("RGB", self.size)
        for strip in strips((0, 0, *self.size)):
            whole.paste(self.image(strip), strip[:2])
        return whole


@attrs.frozen(eq=False)
class ArrayPicture(Picture):
    """Pixels by row, column and channel. ``channels`` says where red, green and blue are."""

    pixels: NDArray[np.uint8]
    channels: tuple[int, ...] = (0, 1, 2)

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    def sample(self, columns: Indices, rows: Indices) -> Planes:
        # Copying whole rows and then picking their bytes is several times as fast as one index.
        row_bytes = self.pixels[rows].reshape(len(rows), -1)
        offsets = np.add.outer(self.channels, columns * self.pixels.shape[2])
        by_row: NDArray[np.uint8] = row_bytes.take(offsets, axis=1)
        return by_row.swapaxes(0, 1)

    def image(self, region: Region) -> Image.Image:
        left, top, right, bottom = region
        part = Image.fromarray(self.pixels[top:bottom, left:right])
        if self.channels == tuple(range(self.pixels.shape[2])):
            return part
        bands = part.split()
        return Image.merge("RGB", [bands[channel] for channel in self.channels])


@attrs.frozen(eq=False)
class TurnedPicture(Picture):
    """A stored picture made upright: its axes are swapped first, and then it is flipped."""

    stored: Picture
    swaps_axes: bool
    flips_x: bool
    flips_y: bool

    @property
    def size(self) -> Size:
        width, height = self.stored.size
        return (height, width) if self.swaps_axes else (width, height)

    def sample(self, columns: Indices, rows: Indices) -> Planes:
        width, height = self.size
        if self.flips_x:
            columns = width - 1 - columns
        if self.flips_y:
            rows = height - 1 - rows
        if self.swaps_axes:
            return self.stored.sample(rows, columns).swapaxes(1, 2)
        return self.stored.sample(columns, rows)

    def image(self, region: Region) -> Image.Image:
        width, height = self.size
        left, top, right, bottom = region
        if self.flips_x:
            left, right = width - right, width - left
        if self.flips_y:
            top, bottom = height - bottom, height - top
        if self.swaps_axes:
            left, top, right, bottom = top, left, bottom, right
        part = self.stored.image((left, top, right, bottom))
        turn = _TURNS.get((self.swaps_axes, self.flips_x, self.flips_y))
        return part if turn is None else part.transpose(turn)


_TURNS = {
    (False, True, False): Image.Transpose.FLIP_LEFT_RIGHT,
    (False, False, True): Image.Transpose.FLIP_TOP_BOTTOM,
    (False, True, True): Image.Transpose.ROTATE_180,
    (True, False, False): Image.Transpose.TRANSPOSE,
    (True, True, False): Image.Transpose.ROTATE_270,
    (True, False, True): Image.Transpose.ROTATE_90,
    (True, True, True): Image.Transpose.TRANSVERSE,
}


def upright(stored: Picture, rotation: int, mirrored: bool) -> Picture:
    """The picture turned clockwise by a multiple of 90 degrees, and then perhaps mirrored."""
    return TurnedPicture(
        stored,
        swaps_axes=rotation in (90, 270),
        flips_x=(rotation in (90, 180)) != mirrored,
        flips_y=rotation in (180, 270),
    )


def strips(region: Region) -> Iterator[Region]:
    """A region from top to bottom, in parts of at most ``PIXELS_AT_ONCE``, or of one row."""
    left, top, right, bottom = region
    rows = max(1, PIXELS_AT_ONCE // (right - left))
    for start in range(top, bottom, rows):
        yield left, start, right, min(start + rows, bottom)
