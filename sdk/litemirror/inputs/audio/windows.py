"""Mixing and resampling audio, cutting it into windows, and storing one as a waveform."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from litemirror._mirror.graph_info import TensorInfo
from litemirror._mirror.values import from_floats
from litemirror.inputs.audio.samples import Sound
from litemirror.inputs.layouts import waveform_layout
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError


def cut_windows(
    sound: Sound, channels: int, rate: int, frames: int, step: int
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each window's first frame, and its frames x channels, which the next one overwrites."""
    blocks, own_channels = sound.blocks, sound.channels
    if channels == 1 < own_channels:
        blocks, own_channels = (block.mean(axis=1, keepdims=True) for block in blocks), 1
    if rate != sound.rate:
        blocks = _resampled(blocks, own_channels, sound.rate, rate)
    start = None
    for start, clip in _clips(blocks, frames, step, channels):
        yield start, clip
    if start is None:
        raise FileError(f"{sound.name} has no samples")


def waveform_array(window: NDArray[Any], tensor: TensorInfo) -> NDArray[Any]:
    """A new array of the tensor's shape and type."""
    layout = waveform_layout(tensor)
    values = (window.T if layout.channels_first else window).reshape(layout.shape)
    if tensor.data_type is DataType.INT16 and not tensor.spec.quantization_parameters:
        return np.array(np.clip(np.rint(values * 32768), -32768, 32767), np.int16, order="C")
    return np.array(from_floats(values, tensor.spec, tensor.label), order="C")


def _resampled(
    blocks: Iterable[NDArray[Any]], channels: int, own_rate: int, rate: int
) -> Iterator[NDArray[Any]]:
    resampler = soxr.ResampleStream(own_rate, rate, channels)
    for block in blocks:
        yield resampler.resample_chunk(np.ascontiguousarray(block))
    yield resampler.resample_chunk(np.empty((0, channels), np.float32), last=True)


def _clips(
    blocks: Iterable[NDArray[Any]], frames: int, step: int, channels: int
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Clips of ``frames`` that begin every ``step``. Each is overwritten by the next."""
    clip = np.zeros((frames, channels), np.float32)
    overlap = max(frames - step, 0)
    start = 0
    filled = 0  # Below 0 while the frames between two clips are passed over.
    is_new = False
    for block in blocks:
        while len(block):
            wanted = -filled if filled < 0 else frames - filled
            taken, block = block[:wanted], block[wanted:]
            is_new = filled >= 0
            if is_new:
                clip[filled : filled + len(taken)] = taken
            filled += len(taken)
            if filled == frames:
                yield start, clip
                clip[:overlap] = clip[frames - overlap :]
                start, filled, is_new = start + step, frames - step, False
    if is_new:
        clip[filled:] = 0
        yield start, clip
