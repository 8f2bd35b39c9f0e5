"""Which axes of an image tensor are its batch, height, width and channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror._core.graph_info import TensorInfo

if TYPE_CHECKING:
    from numpy.typing import NDArray

COLORS = {1: "grayscale", 3: "rgb", 4: "rgba"}
"""By the number of channels."""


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
    """The layout of an input that can take a picture, and None for any other."""
    if tensor.metadata.audio or not (tensor.data_type.is_float or tensor.data_type.is_integer):
        return None
    layout = layout_of(tensor.shape)
    if layout in ("HW", "NHW"):
        rows = (tensor.spec.shape or ())[-2]
        if rows == 1 < tensor.shape[-1]:  # One row of features or samples.
            return None
    return layout


def as_picture(array: NDArray[Any], layout: str) -> NDArray[Any]:
    """An image tensor as rows, columns and channels. A batch is stacked from top to bottom."""
    if "C" not in layout:
        array = array[..., None]
    elif layout.endswith("CHW"):
        array = np.moveaxis(array, -3, -1)
    return array.reshape(-1, *array.shape[-2:])
