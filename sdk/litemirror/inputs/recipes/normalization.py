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
    if tensor.data_type.is_integer and not tensor.spec.quantization_parameters:
        return _for_plain_integers(tensor, options)
    known = tensor.metadata
    source = "user" if options.mean or options.std else "metadata"
    mean, std = options.mean or known.mean, options.std or known.std
    if tensor.data_type is DataType.UINT8 and source == "metadata":
        # The Task library gives a uint8 input the raw pixels whatever the metadata says, and
        # exporters rely on that.
        return Normalization(source if mean or std else "none")
    if not mean and not std:
        return _guess(tensor)
    assumptions = () if mean and std else (_assumed_half(tensor, source, has_mean=bool(mean)),)
    mean, std = tuple(mean or (0.0,)), tuple(std or (1.0,))
    _check_numbers(mean, std, channels, source)
    if _gives_pixels_back(tensor, mean, std):
        return Normalization(source, assumptions=assumptions)
    return Normalization(source, mean, std, assumptions)


def _check_numbers(mean: Numbers, std: Numbers, channels: int, source: str) -> None:
    for name, numbers in ("mean", mean), ("std", std):
        is_usable = np.isfinite(numbers).all() and (name == "mean" or all(numbers))
        if len(numbers) not in (1, channels) or not is_usable:
            raise InvalidOptionError(
                f"{name} needs one finite number{' other than 0' if name == 'std' else ''}, or one "
                f"for each of the {channels} channel(s); the {source} gives "
                f"{format_numbers(numbers)}",
                arguments=(name,),
            )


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


def _assumed_half(tensor: TensorInfo, source: str, has_mean: bool) -> Assumption:
    given, missing, value = ("mean", "std", 1) if has_mean else ("std", "mean", 0)
    return Assumption(
        f"the {source} gives a {given} for {tensor.label}, but no {missing}; assumed {missing} "
        f"{value}. Set {missing} to that of the model's training.",
        (missing,),
    )


def _gives_pixels_back(tensor: TensorInfo, mean: Numbers, std: Numbers) -> bool:
    """Whether quantizing only undoes the normalization, to within one step."""
    parameters = tensor.spec.quantization_parameters
    if tensor.data_type is not DataType.UINT8 or not parameters or parameters.axis is not None:
        return False
    pixels = np.arange(256)[:, None]
    steps = parameters.quantize((pixels - np.array(mean)) / np.array(std), DataType.UINT8)
    return bool(np.abs(steps - pixels).max() <= 1)
