"""From a sound file to a waveform tensor."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import soundfile
import soxr

from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import from_floats
from litemirror.inputs.recipes import SoundRecipe
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError, InvalidShapeError
from litemirror_signatures.specs import format_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_SAMPLES = 1 << 28
"""Over 45 minutes of stereo at 48 kHz."""

_RATES = range(1000, 768_001)
_MOST_CHANNELS = 8


def load_sound(
    path: str, tensor: TensorInfo, sample_rate: int | None
) -> tuple[NDArray[Any], SoundRecipe]:
    """The tensor and its recipe. With no rate from the user or the metadata, it is the file's."""
    shape, time_axis, channels, per_frame = _layout(tensor)
    audio = tensor.metadata.audio
    try:
        with open(path, "rb") as stream, soundfile.SoundFile(stream) as file:
            own_rate = file.samplerate
            rate = sample_rate or (audio and audio.sample_rate) or own_rate
            if rate not in _RATES or own_rate not in _RATES:
                raise FileError(
                    f"cannot take {path!r} from {own_rate} Hz to {rate} Hz; rates run from "
                    f"{_RATES[0]} to {_RATES[-1]}"
                )
            frames = shape[time_axis] // per_frame
            if frames < 0:
                frames = round(file.frames * rate / own_rate)
            # A little more than is needed, so that the resampler does not fade out at the end.
            wanted = min(file.frames, math.ceil(frames * own_rate / rate) + own_rate // 10)
            if max(frames * channels, wanted * file.channels) > MAX_SAMPLES:
                raise FileError(f"{path!r} gives over {MAX_SAMPLES} samples, the limit; cut it")
            samples = file.read(wanted, "float32", always_2d=True)
    except OSError as error:
        raise FileError(f"cannot read {path!r}: {error.strerror}") from None
    except soundfile.SoundFileError:
        raise FileError(f"{path!r} is not sound that can be read; save it as WAV or FLAC") from None
    if not len(samples):
        raise FileError(f"{path!r} has no samples")
    if channels == 1:
        samples = samples.mean(axis=1, keepdims=True)
    elif samples.shape[1] not in (1, channels):
        raise FileError(
            f"{path!r} has {samples.shape[1]} channels; {tensor.label} takes {channels}"
        )
    if rate != own_rate:
        samples = soxr.resample(samples, own_rate, rate)
    clip = np.zeros((frames, channels), np.float32)
    clip[: len(samples)] = samples[:frames]

    shape[time_axis] = frames * per_frame
    values = (clip.T if per_frame == 1 and time_axis == len(shape) - 1 else clip).reshape(shape)
    spec = tensor.spec
    recipe = SoundRecipe(
        sample_rate=rate,
        channels=channels,
        frames=frames,
        data_type=tensor.data_type,
        quantization_parameters=spec.quantization_parameters,
    )
    if spec.data_type is DataType.INT16 and not spec.quantization_parameters:
        return np.clip(np.rint(values * 32768), -32768, 32767).astype(np.int16, order="C"), recipe
    return np.ascontiguousarray(from_floats(values, spec, tensor.label)), recipe


def _layout(tensor: TensorInfo) -> tuple[list[int], int, int, int]:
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
            f"{tensor.label} is {format_tensor(tensor.data_type, tensor.spec.shape_signature)}, "
            "which is not a waveform; compute its features and give it a .npy or .bin file"
        )
    return declared, long[0], channels * interleaved, interleaved
