"""Every way of reading an app's bytes that undoes some mistakes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from litemirror._core.findings import Finding
from litemirror.golden.diagnosis import fixes
from litemirror.golden.diagnosis.target import Target, as_reals

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TYPES = {1: ("u1", "i1"), 2: ("f2", "i2"), 4: ("f4", "i4"), 8: ("f8", "i8")}


class Reading(NamedTuple):
    """Values as rows, columns and channels, and the mistakes that were undone to get them."""

    values: NDArray[Any]
    findings: tuple[Finding, ...] = ()
    is_integer: bool = False
    implies_scaling: bool = False
    """Pixels sent for floats, or the reverse, are bound to be on another scale."""

    def then(self, values: NDArray[Any], finding: Finding | None = None) -> Reading:
        """With one more mistake undone. A cause is named once, in its latest words."""
        kept = [old for old in self.findings if not finding or old.cause != finding.cause]
        return self._replace(values=values, findings=(*kept, *filter(None, [finding])))


def readings(target: Target, data: bytes) -> Iterator[Reading]:
    """All but the turns and the channel order, which ``arrangements`` adds."""
    height, width, channels = target.values.shape
    for stored in {channels, 4} if target.layout and channels in (1, 3) else {channels}:
        size, rest = divmod(len(data), height * width * stored)
        if rest or size not in _TYPES:
            continue
        for flat in _decodings(target, data, size):
            for reading in _layouts(target, flat, stored):
                yield reading
                yield from _unwrapped(target, reading)


def arrangements(reading: Reading, is_image: bool) -> Iterator[Reading]:
    """The reading in each orientation and channel order."""
    if not is_image:
        yield reading
        return
    for (turns, mirrored), words in fixes.ORIENTATIONS.items():
        values = np.rot90(reading.values, turns)
        turned = reading.then(values[:, ::-1] if mirrored else values, fixes.orientation(words))
        yield turned
        if values.shape[2] >= 3:
            order = [2, 1, 0, *range(3, values.shape[2])]
            yield turned.then(turned.values[..., order], fixes.CHANNEL_ORDER)


def _decodings(target: Target, data: bytes, size: int) -> Iterator[Reading]:
    own = target.data_type.numpy_dtype
    for dtype in dict.fromkeys([own] * (size == own.itemsize) + [*map(np.dtype, _TYPES[size])]):
        array = np.frombuffer(data, dtype)
        is_integer = dtype.kind in "iub"
        if dtype != own and dtype.itemsize == own.itemsize and is_integer == target.is_integer:
            if size == 1 and own.kind in "iu":
                shifted = array.astype(float) + (128 if own.kind == "u" else -128)
                yield Reading(shifted, (fixes.wrong_sign(dtype.name, own.name),), True)
            continue
        found = () if dtype == own else (fixes.element_type(dtype.name, own.name),)
        scaled = dtype != own and (is_integer != target.is_integer or size == 1)
        reading = Reading(as_reals(array), found, is_integer, scaled)
        yield reading
        if size > 1:
            yield reading.then(as_reals(array.byteswap()), fixes.BYTE_ORDER)


def _layouts(target: Target, flat: Reading, stored: int) -> Iterator[Reading]:
    height, width, channels = target.values.shape
    is_planar = "CHW" in (target.layout or "")
    swappable = target.layout and height != width
    for rows, columns in [(height, width), (width, height)][: 2 if swappable else 1]:
        base = flat if rows == height else flat.then(flat.values, fixes.SIDES_SWAPPED)
        for planar in (is_planar, not is_planar) if stored > 1 else (is_planar,):
            if planar:
                values = np.moveaxis(flat.values.reshape(stored, rows, columns), 0, -1)
            else:
                values = flat.values.reshape(rows, columns, stored)
            reading = base.then(values, None if planar == is_planar else fixes.layout(is_planar))
            if stored == channels:
                yield reading
            else:
                yield reading.then(values[..., :channels], fixes.alpha_channel("last"))
                yield reading.then(values[..., -channels:], fixes.alpha_channel("first"))


def _unwrapped(target: Target, reading: Reading) -> Iterator[Reading]:
    """Readings in which the values that wrapped around are put back."""
    values = reading.values
    if target.limits and not reading.findings:
        low, high = target.limits
        margin = (high - low) / 16  # Room for resampling noise.
        at_limit = (target.values < low + margin) | (target.values > high - margin)
        wrapped = at_limit & (np.abs(values - target.values) > (high - low) / 2)
        if wrapped.any():
            yield reading.then(np.where(wrapped, target.values, values), fixes.QUANTIZATION)
    if target.data_type.bits != 8 and len(reading.findings) < 2:
        # Read as signed, pixels 128 to 255 fall below pixel 0, which then lies mid-range.
        each = np.stack([_lifted(plane) for plane in np.moveaxis(values, -1, 0)], -1)
        for lifted in _lifted(values), each:
            yield reading.then(lifted, fixes.SIGNED_BYTES)


def _lifted(values: NDArray[Any]) -> NDArray[Any]:
    levels = np.unique(values.flat[:: max(1, values.size // 20_000)])
    if len(levels) < 2:
        return values
    low, high = values.min(), values.max()
    period = 256 * np.diff(levels).min()
    if not 1 < period / (high - low) < 2:  # The values are not whole pixels.
        period = (high - low) * 256 / 255
    result: NDArray[Any] = values + period * (values < (low + high) / 2)
    return result
