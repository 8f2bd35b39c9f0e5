"""The recipe for a picture, and how it follows from a model's input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs

from litemirror._core.graph_info import TensorInfo
from litemirror._core.reports import format_numbers, json_data
from litemirror.inputs.recipes.base import Recipe
from litemirror.inputs.recipes.image_options import (
    Color,
    ImageOptions,
    Numbers,
    as_background,
    as_pad_color,
)
from litemirror.inputs.recipes.layouts import COLORS, image_layout
from litemirror.inputs.recipes.normalization import plan_normalization
from litemirror_signatures.errors import InvalidOptionError, InvalidShapeError

MAX_PIXELS = 120_000_000
"""Above a 108-megapixel phone camera."""


def _floats(numbers: Sequence[float] | None) -> Numbers | None:
    return tuple(map(float, numbers)) if numbers else None


@attrs.frozen(kw_only=True)
class ImageRecipe(Recipe):
    """Turn the photo upright, convert to ``color``, resize, normalize, then quantize.

    ``width`` or ``height`` is None where it follows the photo, until a photo is prepared.
    ``mean`` and ``std`` are None when the pixels go in as they are. ``normalization_source`` is
    "metadata", "user", "assumed" or "none". ``layout`` names the tensor's axes, such as "NHWC".
    ``pad_color`` and ``background`` are red, green and blue, whatever ``color`` is.
    """

    kind: ClassVar[str] = "image"
    width: int | None
    height: int | None
    color: str
    layout: str
    resize: str
    filter: str
    mean: Numbers | None = attrs.field(converter=_floats)
    std: Numbers | None = attrs.field(converter=_floats)
    normalization_source: str = attrs.field(eq=False)
    antialias: bool = True
    pad_color: Color = attrs.field(default=(0, 0, 0), converter=as_pad_color)
    background: Color | None = attrs.field(default=None, converter=as_background)

    def __str__(self) -> str:
        color = self.color
        if self.background:
            color += f" over {format_numbers(self.background)}"
        resizing = f"{self.resize} to {self.width or '?'}x{self.height or '?'}"
        if self.resize == "pad" and any(self.pad_color):
            resizing += f" with {format_numbers(self.pad_color)}"
        filtering = self.filter if self.antialias else f"{self.filter}, no antialiasing"
        values = f"pixels as they are, in {self.data_type}"
        if self.mean and self.std:
            values = (
                f"(pixel - {format_numbers(self.mean)}) / {format_numbers(self.std)} "
                f"({self.normalization_source}), {self._storing()}"
            )
        return f"{color}, {resizing} ({filtering}), {values}, {self.layout}"

    def keywords(self) -> dict[str, Any]:
        keywords = {
            "size": (self.width, self.height) if self.width and self.height else None,
            "resize": self.resize,
            "filter": self.filter,
            "antialias": self.antialias,
            "pad_color": self.pad_color,
            "background": self.background,
            "color": self.color,
            "mean": self.mean,
            "std": self.std,
        }
        return {name: json_data(value) for name, value in keywords.items() if value is not None}

    def tensor_size(self, photo_size: tuple[int, int]) -> tuple[int, int]:
        """The tensor's width and height for a photo. A side that follows it keeps its shape."""
        width, height = photo_size
        if self.width:
            return self.width, self.height or max(1, round(height * self.width / width))
        if self.height:
            return max(1, round(width * self.height / height)), self.height
        return photo_size

    def region(self, photo_size: tuple[int, int]) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of what the tensor shows, in the upright photo's pixels.

        With ``pad`` it reaches beyond the photo.
        """
        width, height = photo_size
        if self.resize == "stretch":
            return 0, 0, width, height
        columns, rows = self.tensor_size(photo_size)
        scale = (min if self.resize == "crop" else max)(width / columns, height / rows)
        left, top = (width - columns * scale) / 2, (height - rows * scale) / 2
        return left, top, width - left, height - top


def plan_image(tensor: TensorInfo, options: ImageOptions) -> ImageRecipe:
    """The recipe for one input, from the model and from what the user sets."""
    layout = image_layout(tensor)
    if not layout:
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, which is not one image; give it a .npy "
            "or .bin file"
        )
    channels = tensor.shape[layout.index("C")] if "C" in layout else 1
    if channels < 0:
        channels = 3
    width, height = _size(tensor, layout, options.size)
    normalization = plan_normalization(tensor, channels, options)
    return ImageRecipe(
        width=width,
        height=height,
        color=_color(tensor, channels, options.color),
        layout=layout,
        resize=options.resize,
        filter=options.filter,
        antialias=options.antialias,
        pad_color=options.pad_color,
        background=options.background,
        mean=normalization.mean,
        std=normalization.std,
        normalization_source=normalization.source,
        data_type=tensor.data_type,
        quantization_parameters=tensor.spec.quantization_parameters if normalization.mean else None,
        assumptions=normalization.assumptions,
    )


def check_size(width: int, height: int, what: str) -> None:
    """Refuse a picture without pixels, or with more than the limit."""
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise InvalidShapeError(
            f"{what} would be {width}x{height} pixels; the limit is 1 to {MAX_PIXELS}"
        )


def _color(tensor: TensorInfo, channels: int, asked: str | None) -> str:
    usual = COLORS[channels]
    if asked in (None, usual) or (asked, usual) == ("bgr", "rgb"):
        return asked or usual
    raise InvalidOptionError(
        f"{tensor.label} has {channels} channel(s), so its color cannot be {asked!r}",
        arguments=("color",),
    )


def _size(
    tensor: TensorInfo, layout: str, asked: tuple[int, int] | None
) -> tuple[int | None, int | None]:
    """Fixed axes decide. A dynamic one takes the size asked for, the model's, or None."""
    axes = layout.index("W"), layout.index("H")
    width, height = (tensor.shape[axis] for axis in axes)
    if asked:
        if width not in (-1, asked[0]) or height not in (-1, asked[1]):
            raise InvalidShapeError(
                f"{tensor.label} is {tensor.type_and_shape}, so it cannot take an image of "
                f"{asked[0]}x{asked[1]}; only dynamic axes follow the size"
            )
        check_size(*asked, tensor.label)
        return asked
    if width < 0 and height < 0:
        image = tensor.metadata.image
        initial = [(tensor.spec.shape or ())[axis] for axis in axes]
        if image and image.default_size:
            width, height = image.default_size
        elif min(initial) > 1:
            width, height = initial
    check_size(abs(width), abs(height), tensor.label)
    return (width if width > 0 else None), (height if height > 0 else None)
