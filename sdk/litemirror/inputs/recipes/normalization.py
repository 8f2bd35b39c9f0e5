"""Which mean and std turn an input's pixels into its values."""

from __future__ import annotations

import attrs
import numpy as np

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import TensorInfo
from litemirror._core.reports import format_numbers
from litemirror.inputs.recipes.image_options import ImageOptions, Numbers
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError


@attrs.frozen
class Normalization:
    """``(pixel - mean) / std``, and who said so. Without the two, pixels go in as they are."""

    source: str = "none"
    mean: Numbers | None = None
    std: Numbers | None = None
    assumptions: tuple[Assumption, ...] = ()


def plan_normalization(tensor: TensorInfo, channels: int, options: ImageOptions) -> Normalization:
    """The user's mean and std, else the metadata's, else a guess."""
    known = tensor.metadata
    given = options.mean or options.std
    if tensor.data_type.is_integer and not tensor.spec.quantization_parameters:
        return _for_plain_integers(tensor, options)
    if not given and not (known.mean or known.std):
        return Normalization() if tensor.data_type is DataType.UINT8 else _guess(tensor)
    source = "user" if given else "metadata"
    stated = ImageOptions(
        mean=options.mean or known.mean or None, std=options.std or known.std or None
    )
    mean, std = stated.mean or (0.0,), stated.std or (1.0,)
    for name, numbers in ("mean", mean), ("std", std):
        if len(numbers) not in (1, channels):
            raise InvalidOptionError(
                f"{name} needs one number, or one for each of the {channels} channel(s); the "
                f"{source} gives {format_numbers(numbers)}",
                arguments=(name,),
            )
    if _gives_pixels_back(tensor, mean, std):
        return Normalization(source)
    return Normalization(source, mean, std)


def _for_plain_integers(tensor: TensorInfo, options: ImageOptions) -> Normalization:
    """Integers that are not quantized hold the pixels, moved down by 128 to fit an int8."""
    is_int8 = tensor.data_type is DataType.INT8
    if not (options.mean or options.std):
        return _assumed(tensor, 128.0, 1.0) if is_int8 else Normalization()
    if is_int8 and options.mean == (128,) and options.std in (None, (1,)):
        return Normalization("user", (128.0,), (1.0,))
    raise InvalidOptionError(
        f"{tensor.label} is {tensor.data_type} and not quantized: mean and std cannot apply",
        arguments=("mean", "std"),
    )


def _guess(tensor: TensorInfo) -> Normalization:
    parameters = tensor.spec.quantization_parameters
    if tensor.data_type is DataType.INT8 and parameters and parameters.axis is None:
        # The one guess that the file supports: the pixels fill the quantized range.
        black, white = parameters.dequantize([-128, 127]).tolist()
        return _assumed(tensor, 0 - black * 255 / (white - black), 255 / (white - black))
    return _assumed(tensor, 0.0, 255.0)


def _assumed(tensor: TensorInfo, mean: float, std: float) -> Normalization:
    assumption = Assumption(
        f"the model does not say how {tensor.label} is normalized; assumed mean "
        f"{format_numbers([mean])} and std {format_numbers([std])}. "
        "Set mean and std to those of its training, such as 127.5 and 127.5 for -1 to 1.",
        ("mean", "std"),
    )
    return Normalization("assumed", (mean,), (std,), (assumption,))


def _gives_pixels_back(tensor: TensorInfo, mean: Numbers, std: Numbers) -> bool:
    """Whether quantizing only undoes the normalization, to within one step."""
    parameters = tensor.spec.quantization_parameters
    if tensor.data_type is not DataType.UINT8 or not parameters or parameters.axis is not None:
        return False
    pixels = np.arange(256)[:, None]
    steps = parameters.quantize((pixels - np.array(mean)) / np.array(std), DataType.UINT8)
    return bool(np.abs(steps - pixels).max() <= 1)
