"""An answer on its photo: boxes, labels, skeletons and masks, sized to the photo."""

from __future__ import annotations

import colorsys
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from litemirror._core.files import replacing
from litemirror._core.reports import printable
from litemirror.inputs.placement import Placement
from litemirror.tasks.answers import Answer, Box, Category, Detection, Keypoint, name_of
from litemirror.tasks.masks import ClassMap
from litemirror_signatures.errors import FileError, InvalidOptionError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Color = tuple[int, ...]

_TINY_SIDE, _ENLARGED_SIDE = 64, 320
"""No text fits on a photo smaller than the first, so it is enlarged to about the second."""

_LEGEND_ROWS = 20
_SHOWN_CLASSES = 3
_LEAST_KEYPOINT_SCORE = 0.3
_MASK_OPACITY = 140
_LINE_HEIGHT = 1.3

# Chains of joints, by the number of keypoints: COCO's body, and MediaPipe's hand and body.
_SKELETONS = {
    17: ((3, 1, 0, 2, 4), (9, 7, 5, 6, 8, 10), (15, 13, 11, 12, 14, 16), (5, 11), (6, 12)),
    21: (
        (4, 3, 2, 1, 0, 5, 6, 7, 8),
        (5, 9, 13, 17, 0),
        (9, 10, 11, 12),
        (13, 14, 15, 16),
        (17, 18, 19, 20),
    ),
    39: ((15, 13, 11, 12, 14, 16), (31, 27, 25, 23, 24, 26, 28, 32), (11, 23), (12, 24)),
}


def draw(answer: Answer, placement: Placement) -> Image.Image:
    """A new picture, of the photo's size unless that is tiny."""
    if answer.image is not None:
        return answer.image.copy()
    parts = answer.classes, answer.detections, answer.keypoints, answer.class_map
    if all(part is None for part in parts):
        raise InvalidOptionError(
            "there is nothing to draw: the task gives no classes, boxes, keypoints, mask or "
            "picture. A task file can choose another decoder.",
            arguments=("draw", "task"),
        )
    canvas = _Canvas(placement.photo())
    if answer.class_map is not None:
        canvas.class_map(answer.class_map)
    if answer.detections is not None:
        canvas.detections(answer.detections)
    if answer.keypoints is not None:
        canvas.keypoints(answer.keypoints, _colors([0])[0])
    if answer.classes is not None:
        best = answer.classes[:_SHOWN_CLASSES]
        canvas.legend([(f"{_name(item)} {item.score:.2f}", (255, 255, 255)) for item in best])
    return canvas.picture


def caption(
    picture: Image.Image, corner: tuple[float, float], text: str, size: int, color: Color
) -> None:
    """Black text on a coloured tag, whose top left is at ``corner``."""
    pen, (x, y) = ImageDraw.Draw(picture), corner
    pen.rectangle((x, y, x + _tag_width(text, size), y + size * _LINE_HEIGHT), color)
    pen.text((x + size * 0.2, y), text, "black", ImageFont.load_default(size))


def save_picture(picture: Image.Image, path: str) -> None:
    """Save in the format that the extension names, whole or not at all."""
    with replacing(path) as draft:
        try:
            picture.save(draft)
        except (ValueError, KeyError):
            raise FileError(
                f"cannot save the picture {path!r}: give it an extension such as .png or .jpg",
                path=path,
            ) from None


class _Canvas:
    """A photo to draw on, in its own pixels, with text and lines in proportion to it."""

    def __init__(self, photo: Image.Image) -> None:
        self._zoom = _ENLARGED_SIDE // max(photo.size) if max(photo.size) < _TINY_SIDE else 1
        self.picture = self._enlarged(photo)
        self._text_size = max(12, max(self.picture.size) // 36)
        self._line_width = max(2, self._text_size // 6)
        self._pen = ImageDraw.Draw(self.picture)
        self._tags: list[tuple[float, float, float, float]] = []

    def class_map(self, class_map: ClassMap) -> None:
        shown = [item for item in class_map.coverage if item.index]  # 0 is the background.
        colors = _colors(item.index for item in shown)
        for index, color in colors.items():
            self._tint(class_map.mask == index, color)
        self.legend([(_name(item), colors[item.index]) for item in shown[:_LEGEND_ROWS]])

    def detections(self, detections: Sequence[Detection]) -> None:
        # Masks of one class would merge into one patch, so each then has its own colour.
        keys = [at if found.has_mask else found.index for at, found in enumerate(detections)]
        palette = _colors(keys)
        texts = [f"{_name(found)} {found.score:.2f}" for found in detections]
        corners = list(map(self._free_corner, detections, texts))
        worst_first = range(len(detections) - 1, -1, -1)  # The best ends up on top.
        for at in worst_first:
            if (mask := detections[at].make_mask()) is not None:
                self._tint(mask, palette[keys[at]])
        for at in worst_first:
            self._outline(detections[at].box, palette[keys[at]])
            self.keypoints(detections[at].keypoints or (), palette[keys[at]])
        for at in worst_first:
            caption(self.picture, corners[at], texts[at], self._text_size, palette[keys[at]])

    def keypoints(self, keypoints: Sequence[Keypoint], color: Color) -> None:
        reach = 2 * max(self.picture.size)
        visible = {
            index: (point.x * self._zoom, point.y * self._zoom)
            for index, point in enumerate(keypoints)
            if (point.score is None or point.score > _LEAST_KEYPOINT_SCORE)
            and abs(point.x) + abs(point.y) < reach
        }
        for chain in _SKELETONS.get(len(keypoints), ()):
            for start, end in itertools.pairwise(chain):
                if start in visible and end in visible:
                    self._pen.line([visible[start], visible[end]], color, self._line_width)
        is_mesh = len(keypoints) > max(_SKELETONS)
        radius = self._line_width * (0.5 if is_mesh else 1.7)
        for x, y in visible.values():
            dot = x - radius, y - radius, x + radius, y + radius
            if is_mesh:
                self._pen.ellipse(dot, color)
            else:
                self._pen.ellipse(dot, "white", "black", max(1, self._line_width // 3))

    def legend(self, rows: Sequence[tuple[str, Color]]) -> None:
        for row, (text, color) in enumerate(rows):
            caption(self.picture, (0, row * self._text_size * 1.4), text, self._text_size, color)

    def _outline(self, box: Box, color: Color) -> None:
        corners = box.x, box.y, box.x + box.width, box.y + box.height
        self._pen.rectangle(
            [value * self._zoom for value in corners], None, color, self._line_width
        )

    def _free_corner(self, found: Detection, text: str) -> tuple[float, float]:
        """Where a box's tag goes: above it, or lower if that is taken or outside the photo."""
        width, height = _tag_width(text, self._text_size), self._text_size * _LINE_HEIGHT
        x = max(0, min(found.box.x * self._zoom, self.picture.width - width))
        y = max(0, found.box.y * self._zoom - height)
        lowest = min((found.box.y + found.box.height) * self._zoom, self.picture.height) - height
        while y + height <= lowest and any(
            x < right and left < x + width and y < bottom and top < y + height
            for left, top, right, bottom in self._tags
        ):
            y += height + 1
        self._tags.append((x, y, x + width, y + height))
        return x, y

    def _tint(self, mask: NDArray[Any], color: Color) -> None:
        opacity = Image.fromarray(mask.view(np.uint8) * np.uint8(_MASK_OPACITY))
        self.picture.paste(color, mask=self._enlarged(opacity))

    def _enlarged(self, picture: Image.Image) -> Image.Image:
        if self._zoom == 1:
            return picture
        size = picture.width * self._zoom, picture.height * self._zoom
        return picture.resize(size, Image.Resampling.NEAREST)


def _name(item: Category | Detection) -> str:
    """Pillow's own font has Latin letters alone, so any other label comes with its index."""
    name = printable(name_of(item))[:60]
    return name if name.isascii() else f"{item.index}: {name}"


def _tag_width(text: str, size: int) -> float:
    return ImageFont.load_default(size).getlength(text) + size * 0.4


def _colors(classes: Iterable[int]) -> dict[int, Color]:
    """Bright colours that lie far apart: hues step by the golden ratio."""
    colors = {}
    for rank, index in enumerate(dict.fromkeys(classes)):
        hue = (0.3 + rank * 0.618) % 1
        colors[index] = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 1))
    return colors
