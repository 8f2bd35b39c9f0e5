"""The recipe for a sound, and how it follows from a model's input."""

from __future__ import annotations

import math
import numbers
from typing import Any, ClassVar

import attrs
import numpy as np

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import TensorInfo
from litemirror.inputs.recipes.base import Recipe
from litemirror.inputs.recipes.options import wrong_option
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError, InvalidShapeError

AAC_SUFFIXES = (".m4a", ".aac")
SOUND_SUFFIXES = (
    *".wav .wave .w64 .rf64 .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .au .snd .caf".split(),
    *AAC_SUFFIXES,
)
RATES = range(1000, 768_001)

_MOST_CHANNELS = 8
_FEATURES_ADVICE = "compute its features and give it a .npy or .bin file"


def _rate(value: Any) -> int | None:
    is_whole = isinstance(value, numbers.Real) and value % 1 == 0
    if value is not None and not (is_whole and int(value) in RATES):
        raise wrong_option(
            "sample_rate", f"from {RATES[0]} to {RATES[-1]} Hz, such as 16000", value
        )
    return None if value is None else int(value)


def as_hop(value: Any) -> float | None:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if value is not None and not (is_number and 0 < value <= 86_400):
        raise wrong_option("hop", "a number of seconds, over 0 and up to a day", value)
    return None if value is None else float(value)


@attrs.frozen(kw_only=True)
class SoundOptions:
    """The keywords of ``load_input`` for sounds. None leaves a value to the model."""

    sample_rate: int | None = attrs.field(default=None, converter=_rate)
    waveform: bool | None = None
    hop: float | None = attrs.field(default=None, converter=as_hop)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.waveform, bool | None):
            raise wrong_option("waveform", "True or False", self.waveform)


@attrs.frozen(kw_only=True)
class SoundRecipe(Recipe):
    """Mix to ``channels``, resample, keep the first ``frames`` and pad with silence.

    Samples are interleaved and run from -1 to 1, or over all of an int16 that is not quantized.
    ``sample_rate`` or ``frames`` is None where it follows the sound, until a sound is prepared.
    In a stream, a window begins every ``hop`` seconds, or with None where the last one ended.
    """

    kind: ClassVar[str] = "sound"
    sample_rate: int | None
    channels: int
    frames: int | None
    hop: float | None = None

    def __str__(self) -> str:
        rate = f"{self.sample_rate} Hz" if self.sample_rate else "the sound's own rate"
        length = f"the first {self.frames} frames" if self.frames else "all frames"
        if self.frames and self.sample_rate:
            length += f" ({self.frames / self.sample_rate:.3g} s)"
        hop = f", a window every {self.hop:g} s" if self.hop else ""
        return (
            f"{self.channels} channel(s) at {rate}, {length} padded with silence{hop}, "
            f"{self._storing()}"
        )

    def keywords(self) -> dict[str, Any]:
        keywords = {"waveform": True, "sample_rate": self.sample_rate, "hop": self.hop}
        return {name: value for name, value in keywords.items() if value is not None}


@attrs.frozen
class WaveformLayout:
    """Where a tensor keeps a sound. Its ``shape`` has -1 for a time axis of any length.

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


def plan_sound(tensor: TensorInfo, options: SoundOptions) -> SoundRecipe:
    """The recipe for one input, from the model and from what the user sets."""
    layout = waveform_layout(tensor)
    audio = tensor.metadata.audio
    rate = options.sample_rate or (audio.sample_rate if audio else None) or None
    is_declared = options.waveform or audio is not None
    if options.waveform is False:
        raise InvalidOptionError(f"waveform is false for {tensor.label}; {_FEATURES_ADVICE}")
    if not is_declared and _lacks_negative_values(tensor):
        raise InvalidShapeError(
            f"{tensor.label} cannot hold values below 0, so it takes features, such as a "
            f"spectrogram, and not a waveform; {_FEATURES_ADVICE}"
        )
    assumptions = [] if is_declared else [_assumed_waveform(tensor)]
    if not rate:
        assumptions.append(assumed_rate(tensor, "own rate"))
    return SoundRecipe(
        sample_rate=rate,
        channels=layout.channels,
        frames=layout.frames,
        hop=options.hop,
        data_type=tensor.data_type,
        quantization_parameters=tensor.spec.quantization_parameters,
        assumptions=tuple(assumptions),
    )


def assumed_rate(tensor: TensorInfo, rate: str) -> Assumption:
    return Assumption(
        f"the model does not give the sample rate of {tensor.label}; assumed the sound's {rate}. "
        "Set sample_rate.",
        ("sample_rate",),
    )


def waveform_layout(tensor: TensorInfo) -> WaveformLayout:
    """One long axis is time, and the short ones are the channels."""
    shape = list(tensor.shape)
    if len(shape) > 1 and shape[0] < 0 and not 0 < max(shape[1:]) <= _MOST_CHANNELS:
        shape[0] = 1  # A dynamic batch.
    if shape.count(-1) > 1:
        shape[shape.index(-1)] = 1
    long = [axis for axis, size in enumerate(shape) if not 0 < size <= _MOST_CHANNELS]
    channels = math.prod(size for size in shape if 0 < size <= _MOST_CHANNELS)
    audio = tensor.metadata.audio
    interleaved = audio.channels if audio and audio.channels and channels == 1 else 1
    is_real = tensor.data_type.is_float or tensor.spec.quantization_parameters
    holds_samples = is_real or tensor.data_type is DataType.INT16
    if (
        len(long) != 1
        or 0 in shape
        or not holds_samples
        or tensor.metadata.image
        or channels * interleaved > _MOST_CHANNELS
        or max(shape[long[0]], 0) % interleaved
    ):
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, which is not a waveform; "
            f"{_FEATURES_ADVICE}"
        )
    return WaveformLayout(tuple(shape), long[0], channels * interleaved, interleaved)


def _assumed_waveform(tensor: TensorInfo) -> Assumption:
    return Assumption(
        f"the model does not say whether {tensor.label} takes a waveform or features, such as a "
        "spectrogram; assumed a waveform. If it takes features, the answer means nothing. Set "
        "waveform to true if it does take samples.",
        ("waveform",),
    )


def _lacks_negative_values(tensor: TensorInfo) -> bool:
    parameters, dtype = tensor.spec.quantization_parameters, tensor.data_type.numpy_dtype
    if not parameters or parameters.axis is not None or dtype.kind not in "iu":
        return False
    (lowest,) = parameters.dequantize([np.iinfo(dtype).min])
    return bool(lowest >= 0)
