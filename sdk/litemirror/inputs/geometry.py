"""Where a picture lands in a tensor when it is stretched, cropped or padded."""

import functools
from fractions import Fraction

import attrs
import numpy as np
from numpy.typing import NDArray


@attrs.frozen(cache_hash=True)
class Axis:
    """One axis of a picture, resized from ``old`` pixels to ``new`` about its centre.

    One new pixel spans ``step`` old ones. The first new pixel is at ``offset`` in the tensor.
    """

    old: int
    new: int
    step: Fraction
    offset: int = 0

    @property
    def start(self) -> Fraction:
        """The old position at which the first new pixel begins."""
        return (self.old - self.new * self.step) / 2

    @property
    def end(self) -> Fraction:
        return self.old - self.start


@attrs.frozen(eq=False)
class Geometry:
    """Both axes, and the 3x3 affine map from the tensor's pixels to the picture's."""

    x: Axis
    y: Axis
    matrix: NDArray[np.float64]


@functools.lru_cache(maxsize=64)
def geometry(resize: str, picture_size: tuple[int, int], tensor_size: tuple[int, int]) -> Geometry:
    """The geometry for a value of ``resize``."""
    sides = list(zip(picture_size, tensor_size, strict=True))
    steps = [Fraction(old, new) for old, new in sides]
    if resize == "crop":
        x, y = (Axis(old, new, min(steps)) for old, new in sides)
    elif resize == "pad":
        x, y = (_padded(old, room, max(steps)) for old, room in sides)
    else:
        x, y = (Axis(old, new, Fraction(old, new)) for old, new in sides)
    matrix = [
        [x.step, 0, x.start - x.offset * x.step],
        [0, y.step, y.start - y.offset * y.step],
        [0, 0, 1],
    ]
    return Geometry(x, y, np.array(matrix, np.float64))


def _padded(old: int, room: int, step: Fraction) -> Axis:
    new = max(1, round(old / step))
    return Axis(old, new, Fraction(old, new), offset=(room - new) // 2)
