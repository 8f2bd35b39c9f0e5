"""A photo with a detector's boxes or a segmentation's mask on it."""

from __future__ import annotations

import colorsys
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from litemirror.inputs.recipes import ImageRecipe
from litemirror.tasks.answers import Answer
from litemirror_signatures.errors import FileError

Color = tuple[int, ...]

_LEGEND_ROWS = 20


def draw(photo: Image.Image, recipe: ImageRecipe, answer: Answer) -> Image.Image:
    """``photo`` is upright, as from ``open_photo``."""
    picture = photo.convert("RGB")
    size = max(12, max(picture.size) // 50)
    if answer.mask is not None:
        classes, ranks = np.unique(answer.mask, return_inverse=True)
        colors = _colors(index for index in classes.tolist() if index)  # 0 is the background.
        tints = [(*colors[index], 140) if index else (0, 0, 0, 0) for index in classes.tolist()]
        layer = Image.fromarray(np.array(tints, np.uint8)[ranks.reshape(answer.mask.shape)])
        left, top, right, bottom = map(round, recipe.region(picture.size))
        layer = layer.resize((max(right - left, 1), max(bottom - top, 1)), Image.Resampling.NEAREST)
        picture.paste(layer, (left, top), layer)
        labels = answer.mask_labels or ()
        for row, (index, color) in enumerate(list(colors.items())[:_LEGEND_ROWS]):
            name = labels[index] if 0 <= index < len(labels) else f"class {index}"
            caption(picture, (0, row * size * 1.4), name, size, color)
    detections = answer.detections or []
    colors = _colors(found["index"] for found in detections)
    for found in reversed(detections):  # The best ends up on top.
        x, y, width, height = found["box"].values()
        color = colors[found["index"]]
        box = x, y, x + max(width, 0), y + max(height, 0)
        ImageDraw.Draw(picture).rectangle(box, outline=color, width=max(2, size // 6))
        text = f"{found['label'] or found['index']} {found['score']:.2f}"
        caption(picture, (x, y), text, size, color)
    return picture


def caption(
    picture: Image.Image, corner: tuple[float, float], text: str, size: int, color: Color
) -> None:
    """Black text on a coloured tag, whose top left is at ``corner``."""
    pen, font, text = ImageDraw.Draw(picture), ImageFont.load_default(size), text[:80]
    x, y = corner
    width = pen.textbbox((0, 0), text, font)[2]
    pen.rectangle((x, y, x + width + size * 0.4, y + size * 1.3), color)
    pen.text((x + size * 0.2, y), text, "black", font)


def save_picture(picture: Image.Image, path: str) -> None:
    """Save in the format that the extension names."""
    try:
        picture.save(path)
    except (OSError, ValueError, KeyError) as error:
        reason = getattr(error, "strerror", None) or "give it an extension such as .png or .jpg"
        raise FileError(f"cannot save the picture {path!r}: {reason}") from None


def _colors(classes: Iterable[int]) -> dict[int, Color]:
    """Bright colours that lie far apart: hues step by the golden ratio."""
    return {
        index: tuple(round(255 * c) for c in colorsys.hsv_to_rgb((0.3 + rank * 0.618) % 1, 0.7, 1))
        for rank, index in enumerate(dict.fromkeys(classes))
    }
