"""A bitmap's pixels as the integers 0xRRGGBB or 0xAARRGGBB, taken for channel values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis import grids
from litemirror.golden.diagnosis.registry import When, recognizes
from litemirror.golden.diagnosis.target import USUAL_NORMALIZATIONS, Target, as_reals

_FINDING = Finding(
    "element_type",
    "The values are whole pixels, packed as 0xRRGGBB or 0xAARRGGBB, as Bitmap.getPixels gives "
    "them. Unpack each into its channels: (pixel >> 16) & 0xFF, (pixel >> 8) & 0xFF and "
    "pixel & 0xFF.",
)
_MIN_PIXELS = 24
_MIN_LIKENESS = 0.8


@recognizes(When.FIRST)
def packed_pixels(target: Target, data: bytes) -> Finding | None:
    size = target.array.itemsize
    if not target.layout or size < 4 or len(data) % size:
        return None
    sent = as_reals(np.frombuffer(data, target.data_type.numpy_dtype))
    pairs = [*USUAL_NORMALIZATIONS, *np.broadcast(*(target.normalization or (0, 1)))]
    for plane in _planes(target, sent):
        if any(_holds_the_photo(target, plane * std + mean) for mean, std in pairs):
            return _FINDING
    return None


def _planes(target: Target, sent: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """One value for each pixel: from the buffer's start, or from any one channel."""
    pixels = target.values[..., 0].size
    if _MIN_PIXELS <= pixels <= sent.size:
        yield sent[:pixels]
        if sent.size == target.values.size:
            yield from target.from_buffer(sent, target.is_planar).reshape(pixels, -1).T


def _holds_the_photo(target: Target, packed: NDArray[Any]) -> bool:
    """Whether the red and the green byte each follow a channel. A float may lose the blue one."""
    if not 2**16 < np.ptp(packed) < 2**25:
        return False
    channels = target.values.reshape(packed.size, -1).T
    red, green = (packed.round() // unit % 256 for unit in (2**16, 2**8))
    return all(
        max(grids.correlation(byte, channel) for channel in channels) > _MIN_LIKENESS
        for byte in (red, green)
    )
