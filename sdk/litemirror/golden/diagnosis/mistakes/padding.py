"""Padding of another colour, or in another place."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror._common.reports import format_numbers
from litemirror.golden.diagnosis.registry import Imitation, imitates
from litemirror.golden.diagnosis.target import Target

WHOLE = slice(None), slice(None)

_MIN_DIFFERENCE = 3
"""In pixel values. Colours that are closer differ by rounding."""


def photo_area(target: Target) -> tuple[slice, slice]:
    """The expected rows and columns that are not padding."""
    if not target.layout or target.resize in ("stretch", "crop"):
        return WHOLE
    return unpadded(target.values)


def unpadded(values: NDArray[Any]) -> tuple[slice, slice]:
    """All but the padding, which is one flat colour, alike on two opposite sides."""
    is_photo = (values != values[0, 0]).any(axis=2)
    if not is_photo.any():
        return WHOLE
    height, width = is_photo.shape
    rows, columns = np.flatnonzero(is_photo.any(axis=1)), np.flatnonzero(is_photo.any(axis=0))
    top, bottom = rows[0], height - 1 - rows[-1]
    left, right = columns[0], width - 1 - columns[-1]
    if min(top, bottom) > max(left, right):
        return slice(min(top, bottom), height - min(top + 1, bottom)), slice(None)
    if min(left, right) > max(top, bottom):
        return slice(None), slice(min(left, right), width - min(left + 1, right))
    return WHOLE


@imitates
def pad_wrongly(target: Target, sent: NDArray[Any] | None) -> Iterator[Imitation]:
    centred = photo_area(target)
    photo = target.values[centred]
    if sent is None or photo.shape == target.values.shape:
        return
    height, width, _ = photo.shape
    places = {
        "": centred,
        "at the top left": (slice(height), slice(width)),
        "at the bottom right": (slice(-height, None), slice(-width, None)),
    }
    for place, area in places.items():
        is_padding = np.ones(sent.shape[:2], bool)
        is_padding[area] = False
        color = np.median(sent[is_padding], axis=0)
        values = np.broadcast_to(color, sent.shape).copy()
        values[area] = photo
        if message := _message(target, place, color):
            yield Imitation(values, Finding("padding", message))


def _message(target: Target, place: str, color: NDArray[Any]) -> str:
    sentences = []
    if place:
        sentences.append(f"The photo lies {place}. Centre it, with equal padding on both sides.")
    theirs, ours = (target.to_pixels.apply(c).round() + 0 for c in (color, target.values[0, 0]))
    if np.abs(theirs - ours).max() >= _MIN_DIFFERENCE:
        wanted = target.image.pad_color if target.image else ours
        sentences.append(
            f"The padding has the colour {format_numbers(theirs.tolist())}. Fill it with "
            f"{format_numbers(list(wanted))}, before the pixels are normalized."
        )
    return " ".join(sentences)
