"""From a sound file to a waveform tensor."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import soundfile
import soxr

from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import from_floats
from litemirror.inputs.files import File, name_of, opened
from litemirror.inputs.recipes.sound import SoundRecipe, assumed_rate, waveform_layout
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_SAMPLES = 1 << 28
"""Over 45 minutes of stereo at 48 kHz."""

_RATES = range(1000, 768_001)


def load_sound(
    source: File, tensor: TensorInfo, recipe: SoundRecipe
) -> tuple[NDArray[Any], SoundRecipe]:
    """The tensor, and the recipe with what followed the sound filled in."""
    shape, time_axis, channels, per_frame = waveform_layout(tensor)
    name = name_of(source)
    try:
        with opened(source) as stream, soundfile.SoundFile(stream) as file:
            own_rate = file.samplerate
            rate = recipe.sample_rate or own_rate
            if rate not in _RATES or own_rate not in _RATES:
                raise FileError(
                    f"cannot take {name} from {own_rate} Hz to {rate} Hz; rates run from "
                    f"{_RATES[0]} to {_RATES[-1]}"
                )
            frames = recipe.frames or round(file.frames * rate / own_rate)
            # A little more than is needed, so that the resampler does not fade out at the end.
            wanted = min(file.frames, math.ceil(frames * own_rate / rate) + own_rate // 10)
            if max(frames * channels, wanted * file.channels) > MAX_SAMPLES:
                raise FileError(f"{name} gives over {MAX_SAMPLES} samples, the limit; cut it")
            samples = file.read(wanted, "float32", always_2d=True)
    except OSError as error:
        raise FileError(f"cannot read {name}: {error.strerror}") from None
    except soundfile.SoundFileError:
        raise FileError(f"{name} is not sound that can be read; save it as WAV or FLAC") from None
    if not len(samples):
        raise FileError(f"{name} has no samples")
    if channels == 1:
        samples = samples.mean(axis=1, keepdims=True)
    elif samples.shape[1] not in (1, channels):
        raise FileError(f"{name} has {samples.shape[1]} channels; {tensor.label} takes {channels}")
    if rate != own_rate:
        samples = soxr.resample(samples, own_rate, rate)
    clip = np.zeros((frames, channels), np.float32)
    clip[: len(samples)] = samples[:frames]

    shape[time_axis] = frames * per_frame
    values = (clip.T if per_frame == 1 and time_axis == len(shape) - 1 else clip).reshape(shape)
    spec = tensor.spec
    if not recipe.sample_rate:
        recipe = attrs.evolve(recipe, assumptions=(assumed_rate(tensor, f"{rate} Hz"),))
    recipe = attrs.evolve(recipe, sample_rate=rate, frames=frames)
    if spec.data_type is DataType.INT16 and not spec.quantization_parameters:
        return np.clip(np.rint(values * 32768), -32768, 32767).astype(np.int16, order="C"), recipe
    return np.ascontiguousarray(from_floats(values, spec, tensor.label)), recipe
