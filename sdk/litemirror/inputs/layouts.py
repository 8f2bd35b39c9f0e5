"""Where a tensor keeps an image's rows, columns and channels, or the audio's time and channels."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._mirror.graph_info import TensorInfo
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidShapeError

COLORS = {1: "grayscale", 3: "rgb", 4: "rgba"}
"""By the number of channels."""

_MAX_CHANNELS = 8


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


def image_layout(tensor: TensorInfo) -> str | None:
    """The layout of an input that can take an image, and None for any other."""
    if tensor.metadata.audio or not (tensor.data_type.is_float or tensor.data_type.is_integer):
        return None
    if tensor.name == "pixel_values" and tensor.shape == (-1,) * 4:  # As Hugging Face exports it.
        return "NCHW"
    layout = layout_of(tensor.shape)
    if layout in ("HW", "NHW"):
        rows = (tensor.spec.shape or ())[-2]
        if rows == 1 < tensor.shape[-1]:  # One row of features or samples.
            return None
    return layout


def picture_size(shape: Sequence[int], layout: str) -> tuple[int, int]:
    """The width and the height of an image tensor."""
    return shape[layout.index("W")], shape[layout.index("H")]


def as_picture(array: NDArray[Any], layout: str) -> NDArray[Any]:
    """An image tensor as rows, columns and channels. A batch is stacked from top to bottom."""
    if "C" not in layout:
        array = array[..., None]
    elif layout.endswith("CHW"):
        array = np.moveaxis(array, -3, -1)
    return array.reshape(-1, *array.shape[-2:])


@attrs.frozen
class WaveformLayout:
    """Where a tensor keeps audio. Its ``shape`` has -1 for a time axis of any length.

    ``interleaved`` counts the channels that take turns along the time axis itself.
    """

    shape: tuple[int, ...]
    time_axis: int
    channels: int
    interleaved: int

    @property
    def frames(self) -> int | None:
        length = self.shape[self.time_axis]
        return length // self.interleaved if length > 0 else None

    @property
    def channels_first(self) -> bool:
        return self.interleaved == 1 and self.time_axis == len(self.shape) - 1


def waveform_layout(tensor: TensorInfo) -> WaveformLayout:
    """One long axis is time, and the short ones are the channels."""
    shape = list(tensor.shape)
    if len(shape) > 1 and shape[0] < 0 and not 0 < max(shape[1:]) <= _MAX_CHANNELS:
        shape[0] = 1  # A dynamic batch.
    if shape.count(-1) > 1:
        shape[shape.index(-1)] = 1
    long = [axis for axis, size in enumerate(shape) if not 0 < size <= _MAX_CHANNELS]
    channels = math.prod(size for size in shape if 0 < size <= _MAX_CHANNELS)
    audio = tensor.metadata.audio
    interleaved = audio.channels if audio and audio.channels and channels == 1 else 1
    is_real = tensor.data_type.is_float or tensor.spec.quantization_parameters
    holds_samples = is_real or tensor.data_type is DataType.INT16
    if (
        len(long) != 1
        or 0 in shape
        or not holds_samples
        or tensor.metadata.image
        or channels * interleaved > _MAX_CHANNELS
        or max(shape[long[0]], 0) % interleaved
    ):
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, which is not a waveform"
        )
    return WaveformLayout(tuple(shape), long[0], channels * interleaved, interleaved)
