"""A model that gives a picture, as in style transfer and super-resolution."""

from __future__ import annotations

from typing import Any, ClassVar

import attrs
import numpy as np
from PIL import Image

from litemirror._core.reports import format_numbers
from litemirror.tasks.answers import Answer
from litemirror.tasks.decoders.base import Decoder, Item, Settings
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.settings import flag, is_list, is_number, setting
from litemirror_signatures.data_type import DataType

_CHANNELS = (1, 3, 4)
_LARGEST_UNIT_VALUE = 4
"""An output from 0 or -1 to 1 may overshoot, but stays under this."""


def _are_numbers(value: Any) -> bool:
    return is_number(value) or (is_list(value, is_number) and len(value) in _CHANNELS)


def _are_divisors(value: Any) -> bool:
    return _are_numbers(value) and bool(np.all(value))


@attrs.frozen(kw_only=True)
class ImageDecoder(Decoder):
    """A pixel is ``(value - mean) / std``, rounded and clipped, as TFLite metadata has it."""

    kind: ClassVar[str] = "image"
    expects: ClassVar[str] = "1 x height x width x 1, 3 or 4 channels, or its channels-first form"

    channels_first: bool = flag(False)
    mean: float | tuple[float, ...] = setting(0.0, "a number, or one a channel", _are_numbers)
    std: float | tuple[float, ...] = setting(
        1.0, "a number, or one a channel, not 0", _are_divisors
    )

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        pictures = _pictures(model)
        if any(_is_declared(model, output) for output in pictures):
            return True
        if not model.image or len(model.answers) != 1 or not pictures:
            return False
        shape = model.shapes[pictures[0]]
        width, height = model.image_size
        is_whole = 3 in (shape[1], shape[3]) and np.prod(shape[1:]) >= 3 * width * height
        return bool(is_whole and model.graph.model.operators)

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        output = cls.choose_output(model, settings, _pictures(model))
        shape, metadata = model.shapes[output], model.graph.outputs[output].metadata
        is_first = settings.default("channels_first", shape[3] not in _CHANNELS)
        channels = shape[1] if is_first else shape[3]
        if not _is_declared(model, output):
            settings.guess_kind("a picture", "mask")
        if metadata.mean and metadata.std:
            settings.default("mean", metadata.mean)
            settings.default("std", metadata.std)
        elif not {"mean", "std"} <= settings.values.keys():
            _fit_range(model, settings, output)
        sizes = {np.size(settings.values[key]) for key in ("mean", "std")}
        if channels not in _CHANNELS or sizes - {1, channels}:
            raise cls.misfit(model, "channels_first, mean or std does not fit its channels")

    def decode(self, item: Item) -> Answer:
        values = item.outputs[self.output].astype(np.float32, copy=False)
        if self.channels_first:
            values = np.moveaxis(values, 0, -1)
        pixels = (values - np.array(self.mean, np.float32)) / np.array(self.std, np.float32)
        rounded = np.floor(np.nan_to_num(pixels, copy=False) + 0.5).clip(0, 255).astype(np.uint8)
        return Answer(image=Image.fromarray(rounded[..., 0] if values.shape[2] == 1 else rounded))


def _pictures(model: Evidence) -> list[int]:
    def is_picture(shape: tuple[int, ...]) -> bool:
        return shape[2] > 1 and (shape[1] in _CHANNELS or shape[3] in _CHANNELS)

    return [output for output in model.of_rank(4) if is_picture(model.shapes[output])]


def _is_declared(model: Evidence, output: int) -> bool:
    """Segmentation models call their masks grey images, so only RGB counts."""
    image = model.graph.outputs[output].metadata.image
    return image is not None and image.color_space == "rgb"


def _fit_range(model: Evidence, settings: Settings, output: int) -> None:
    """Set the mean and the std from the values that stand for black and for white."""
    spec = model.graph.outputs[output].spec
    black, white = 0.0, 255.0
    is_sure = spec.data_type is DataType.UINT8
    if spec.quantization_parameters and spec.data_type in (DataType.UINT8, DataType.INT8):
        limits = [0, 255] if is_sure else [-128, 127]
        black, white = spec.quantization_parameters.dequantize(limits).tolist()
    elif not is_sure and not (model.trial and model.trial[output].max() > _LARGEST_UNIT_VALUE):
        is_centred = bool(model.image and model.image.mean and min(model.image.mean) > 0)
        is_signed = is_centred or model.last_operator(output) == "TANH"
        black, white = (-1.0 if is_signed else 0.0), 1.0
    mean = settings.default("mean", black)
    if is_sure:
        settings.default("std", (white - black) / 255)
        return
    message = (
        f"the model does not say how its picture is scaled; assumed that black is "
        f"{format_numbers(np.ravel(mean).tolist())} and white {white:.6g}. Set the decoder's mean "
        "and std, which give a pixel as (value - mean) / std."
    )
    settings.guess("std", (white - black) / 255, message)
