"""The recipe for a sound, and how it follows from a model's input."""

from __future__ import annotations

import math
import numbers
from typing import Any, ClassVar

import attrs

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import TensorInfo
from litemirror.inputs.recipes.base import Recipe
from litemirror_signatures.errors import InvalidOptionError, InvalidShapeError

_MOST_CHANNELS = 8


@attrs.frozen(kw_only=True)
class SoundOptions:
    """The keywords of ``load_input`` for sounds. None leaves a value to the model."""

    sample_rate: int | None = None

    def __attrs_post_init__(self) -> None:
        rate: object = self.sample_rate
        if rate is not None and (isinstance(rate, bool) or not isinstance(rate, numbers.Real)):
            raise InvalidOptionError(
                f"sample_rate must be a number of hertz, such as 16000; got {rate!r}",
                arguments=("sample_rate",),
            )


@attrs.frozen(kw_only=True)
class SoundRecipe(Recipe):
    """Mix to ``channels``, resample, keep the first ``frames`` and pad with silence.

    Samples are interleaved and run from -1 to 1, or over all of an int16 that is not quantized.
    ``sample_rate`` or ``frames`` is None where it follows the sound, until a sound is prepared.
    """

    kind: ClassVar[str] = "sound"
    sample_rate: int | None
    channels: int
    frames: int | None

    def __str__(self) -> str:
        rate = f"{self.sample_rate} Hz" if self.sample_rate else "the sound's own rate"
        length = f"the first {self.frames} frames" if self.frames else "all frames"
        if self.frames and self.sample_rate:
            length += f" ({self.frames / self.sample_rate:.3g} s)"
        return (
            f"{self.channels} channel(s) at {rate}, {length} padded with silence, {self._storing()}"
        )

    def keywords(self) -> dict[str, Any]:
        return {"sample_rate": self.sample_rate} if self.sample_rate else {}


def plan_sound(tensor: TensorInfo, options: SoundOptions) -> SoundRecipe:
    """The recipe for one input, from the model and from what the user sets."""
    shape, time_axis, channels, per_frame = waveform_layout(tensor)
    audio = tensor.metadata.audio
    rate = options.sample_rate or (audio.sample_rate if audio else None) or None
    return SoundRecipe(
        sample_rate=rate,
        channels=channels,
        frames=shape[time_axis] // per_frame if shape[time_axis] >= 0 else None,
        data_type=tensor.data_type,
        quantization_parameters=tensor.spec.quantization_parameters,
        assumptions=() if rate else (assumed_rate(tensor, "own rate"),),
    )


def assumed_rate(tensor: TensorInfo, rate: str) -> Assumption:
    return Assumption(
        f"the model does not describe the sound for {tensor.label}; assumed a raw waveform at "
        f"the file's {rate}. Set sample_rate.",
        ("sample_rate",),
    )


def waveform_layout(tensor: TensorInfo) -> tuple[list[int], int, int, int]:
    """The shape (-1 for any length), its time axis, the channels, and its values for each frame."""
    declared = list(tensor.spec.shape_signature or ())
    if len(declared) > 1 and declared[0] < 0 and not 0 < max(declared[1:]) <= _MOST_CHANNELS:
        declared[0] = 1  # A dynamic batch.
    if declared.count(-1) > 1:
        declared[declared.index(-1)] = 1
    long = [axis for axis, size in enumerate(declared) if not 0 < size <= _MOST_CHANNELS]
    channels = math.prod(size for size in declared if 0 < size <= _MOST_CHANNELS)
    audio = tensor.metadata.audio
    interleaved = audio.channels if audio and audio.channels and channels == 1 else 1
    if (
        len(long) != 1
        or tensor.metadata.image
        or channels * interleaved > _MOST_CHANNELS
        or max(declared[long[0]], 0) % interleaved
    ):
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, "
            "which is not a waveform; compute its features and give it a .npy or .bin file"
        )
    return declared, long[0], channels * interleaved, interleaved
