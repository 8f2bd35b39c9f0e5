"""Shrinking a test's photos, which the module stores as raw pixels."""

import math

import attrs
from PIL import Image

from litemirror.inputs.image.crops import Crop

MAX_PIXELS = 720 * 540
_MARGIN = 2
"""Pixels around a crop, which its edge is blended with."""


def shrunk(given: object, photo: Image.Image) -> Image.Image | Crop:
    """A source like ``given``, with at most ``MAX_PIXELS`` of its upright ``photo``."""
    crops: list[Crop] = []
    while isinstance(given, Crop):
        crops.insert(0, given)
        given = given.source
    if crops:
        left, top, right, bottom = _region(crops[0], photo)
        photo = photo.crop((left, top, right, bottom))
        center_x, center_y = crops[0].center_x - left, crops[0].center_y - top
        crops[0] = attrs.evolve(crops[0], center_x=center_x, center_y=center_y)
    scale = min(1, math.sqrt(MAX_PIXELS / (photo.width * photo.height)))
    size = max(1, int(photo.width * scale)), max(1, int(photo.height * scale))
    source: Image.Image | Crop = photo.resize(size, Image.Resampling.LANCZOS)
    for crop in crops:
        center_x, center_y = crop.center_x * scale, crop.center_y * scale
        width, height = crop.width * scale, crop.height * scale
        source = Crop(source, center_x, center_y, width, height, crop.angle)
    return source


def _region(crop: Crop, photo: Image.Image) -> tuple[int, int, int, int]:
    """The part of the photo under the crop. It has a pixel even if the crop lies outside."""
    columns, rows = crop.size
    xs, ys, _ = crop.matrix @ [[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]]
    left, right = _span(xs.min(), xs.max(), photo.width)
    top, bottom = _span(ys.min(), ys.max(), photo.height)
    return left, top, right, bottom


def _span(low: float, high: float, size: int) -> tuple[int, int]:
    start = min(max(math.floor(low) - _MARGIN, 0), size - 1)
    return start, max(min(math.ceil(high) + _MARGIN, size), start + 1)
