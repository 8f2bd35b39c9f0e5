"""The steps that turned a photo or a sound into a tensor, as values that the app must repeat."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from litemirror._core.files import write_json
from litemirror._core.reports import format_numbers, json_fields
from litemirror_signatures.data_type import DataType
from litemirror_signatures.quantization import QuantizationParameters

if TYPE_CHECKING:
    from numpy.typing import NDArray

COLORS = {1: "grayscale", 3: "rgb", 4: "rgba"}
"""By the number of channels."""


def _floats(numbers: Sequence[float] | None) -> tuple[float, ...] | None:
    return tuple(map(float, numbers)) if numbers else None


@attrs.frozen(kw_only=True)
class Recipe:
    """What both kinds of recipe end in. ``str(recipe)`` gives the steps in words."""

    kind: ClassVar[str]
    data_type: DataType
    quantization_parameters: QuantizationParameters | None

    def to_dict(self) -> dict[str, Any]:
        """The recipe as JSON data, as in a golden folder's manifest."""
        return {"kind": self.kind, **json_fields(self)}

    @staticmethod
    def from_dict(data: dict[str, Any]) -> Recipe:
        """The recipe that ``to_dict`` gave this for."""
        fields = dict(data)
        kind = {"image": ImageRecipe, "sound": SoundRecipe}[fields.pop("kind")]
        parameters = fields["quantization_parameters"]
        fields["quantization_parameters"] = parameters and QuantizationParameters(**parameters)
        recipe: Recipe = kind(**fields | {"data_type": DataType(fields["data_type"])})
        return recipe

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write ``to_dict()`` as a JSON file."""
        write_json(path, self.to_dict())

    def _storing(self) -> str:
        if self.quantization_parameters:
            return f"quantize to {self.data_type} with {self.quantization_parameters}"
        return f"store as {self.data_type}"


@attrs.frozen(kw_only=True)
class ImageRecipe(Recipe):
    """Turn the photo upright, convert to ``color``, resize, normalize, then quantize.

    ``mean`` and ``std`` are None when the pixels go in as they are. ``normalization_source`` is
    "metadata", "user", "assumed" or "none". ``layout`` spells the tensor's axes, such as "NHWC".
    """

    kind: ClassVar[str] = "image"
    width: int
    height: int
    color: str
    layout: str
    resize: str
    filter: str
    mean: tuple[float, ...] | None = attrs.field(converter=_floats)
    std: tuple[float, ...] | None = attrs.field(converter=_floats)
    normalization_source: str

    def __str__(self) -> str:
        values = f"pixels as they are, in {self.data_type}"
        if self.mean is not None and self.std is not None:
            values = (
                f"(pixel - {format_numbers(self.mean)}) / {format_numbers(self.std)} "
                f"({self.normalization_source}), {self._storing()}"
            )
        return (
            f"{self.color}, {self.resize} to {self.width}x{self.height} ({self.filter}), "
            f"{values}, {self.layout}"
        )

    def region(self, photo_size: tuple[int, int]) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of what the tensor shows, in the upright photo's pixels.

        With ``pad`` it reaches beyond the photo.
        """
        width, height = photo_size
        if self.resize == "stretch":
            return 0, 0, width, height
        scale = (min if self.resize == "crop" else max)(width / self.width, height / self.height)
        left, top = (width - self.width * scale) / 2, (height - self.height * scale) / 2
        return left, top, width - left, height - top


@attrs.frozen(kw_only=True)
class SoundRecipe(Recipe):
    """Mix to ``channels``, resample, keep the first ``frames`` and pad with silence.

    Samples are interleaved and run from -1 to 1, or over all of an int16 that is not quantized.
    """

    kind: ClassVar[str] = "sound"
    sample_rate: int
    channels: int
    frames: int

    def __str__(self) -> str:
        return (
            f"{self.channels} channel(s) at {self.sample_rate} Hz, the first {self.frames} frames "
            f"({self.frames / self.sample_rate:.3g} s) padded with silence, {self._storing()}"
        )


def layout_of(shape: Sequence[int]) -> str | None:
    """The axes of an image tensor, such as "NHWC"; -1 is a dynamic size."""
    if len(shape) == 4:
        if shape[3] in COLORS or shape[1] in COLORS:
            return "NHWC" if shape[3] in COLORS else "NCHW"
        return "NHWC" if shape[3] < 0 else None
    if len(shape) == 3:
        if shape[0] == 1 or shape[2] not in COLORS:
            return {1: "NHW", -1: "NHW", 3: "CHW", 4: "CHW"}.get(shape[0])
        return "HWC"
    return "HW" if len(shape) == 2 and 1 not in shape else None


def as_picture(array: NDArray[Any], layout: str) -> NDArray[Any]:
    """An image tensor as rows, columns and channels. A batch is stacked from top to bottom."""
    if "C" not in layout:
        array = array[..., None]
    elif layout.endswith("CHW"):
        array = np.moveaxis(array, -3, -1)
    return array.reshape(-1, *array.shape[-2:])
