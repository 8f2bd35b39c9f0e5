"""The fixed-point weights of old pixels in new ones, as docs/spec/pictures.md defines them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror.inputs.image.geometry import Axis

WEIGHT_BITS = 11
WEIGHT_ONE = 1 << WEIGHT_BITS
GREY = 19595, 38470, 7471
"""Of red, green and blue, in 65536ths."""

_WINDOW_ONE = 1 << 22


def neighbours(axis: Axis, new: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The old pixel before each of these new ones, and the weight of the one after it."""
    pixel = 2 * axis.step.denominator
    from_centre = (2 * new.astype(np.int64) + 1 - axis.new) * axis.step.numerator
    last = (axis.old - 1) * pixel
    before, remainder = np.divmod((last // 2 + from_centre).clip(0, last), pixel)
    return before, (remainder * WEIGHT_ONE + pixel // 2) // pixel


def pillow_span(axis: Axis) -> tuple[float, float]:
    """The start and the step, from ends that are rounded to float32."""
    start, end = np.float32(float(axis.start)), np.float32(float(axis.end))
    return float(start), float(end - start) / axis.new


def windows(axis: Axis, is_cubic: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """Pillow's bilinear or bicubic filter: each new pixel's first old one, and a row of weights.

    The rows are filled with zeros to one length, and all lie within the image.
    """
    start, step = pillow_span(axis)
    widening = max(step, 1)
    support = 2 * widening if is_cubic else widening
    centres = start + (np.arange(axis.new)[:, None] + 0.5) * step
    lows = np.floor(centres - support + 0.5).clip(min=0).astype(int)
    highs = np.floor(centres + support + 0.5).clip(max=axis.old).astype(int)
    taps = int((highs - lows).max())
    places = np.minimum(lows, axis.old - taps) + np.arange(taps)

    distances = np.abs((places - centres + 0.5) * (1 / widening))
    heights = _cubic(distances) if is_cubic else np.maximum(1 - distances, 0)
    heights[(places < lows) | (places >= highs)] = 0
    totals = heights.cumsum(axis=1)[:, -1:]  # A plain sum would add them in another order.
    weights = heights / totals * _WINDOW_ONE
    return places[:, 0], np.trunc(weights + np.copysign(0.5, weights))


def _cubic(x: NDArray[Any]) -> NDArray[Any]:
    """The Catmull-Rom spline, in Pillow's order of operations."""
    near, far = (1.5 * x - 2.5) * x * x + 1, (((x - 5) * x + 8) * x - 4) * -0.5
    return np.asarray(np.select([x < 1, x < 2], [near, far]))
