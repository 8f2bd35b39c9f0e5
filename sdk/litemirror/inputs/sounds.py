"""Mixing and resampling a sound, and cutting it into a tensor for each window."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import from_floats
from litemirror.inputs.layouts import waveform_layout
from litemirror.inputs.samples import Sound
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError


def cut_windows(
    sound: Sound, tensor: TensorInfo, rate: int, frames: int, step: int
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each window's first frame and its tensor."""
    layout = waveform_layout(tensor)
    if layout.channels != 1 and sound.channels not in (1, layout.channels):
        raise FileError(
            f"{sound.name} has {sound.channels} channels; {tensor.label} takes {layout.channels}"
        )
    blocks, channels = sound.blocks, sound.channels
    if layout.channels == 1:
        blocks, channels = (block.mean(axis=1, keepdims=True) for block in blocks), 1
    if rate != sound.rate:
        blocks = _resampled(blocks, channels, sound.rate, rate)
    start = None
    for start, clip in _clips(blocks, frames, step, layout.channels):
        values = (clip.T if layout.channels_first else clip).reshape(layout.shape)
        yield start, _stored(values, tensor)
    if start is None:
        raise FileError(f"{sound.name} has no samples")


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


def _stored(values: NDArray[Any], tensor: TensorInfo) -> NDArray[Any]:
    """A new array of the tensor's type."""
    if tensor.data_type is DataType.INT16 and not tensor.spec.quantization_parameters:
        return np.array(np.clip(np.rint(values * 32768), -32768, 32767), np.int16, order="C")
    return np.array(from_floats(values, tensor.spec, tensor.label), order="C")
