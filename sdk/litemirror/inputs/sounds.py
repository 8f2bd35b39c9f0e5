"""From a sound to waveform tensors: one for its beginning, or one for each window."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import soxr

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import from_floats
from litemirror.inputs.recipes.sound import (
    RATES,
    SoundRecipe,
    as_hop,
    assumed_rate,
    waveform_layout,
)
from litemirror.inputs.samples import Sound, SoundSource, open_sound
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError, InvalidOptionError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_SAMPLES = 1 << 28
"""In one tensor: over 45 minutes of stereo at 48 kHz."""


def load_sound(
    source: SoundSource, tensor: TensorInfo, recipe: SoundRecipe
) -> tuple[NDArray[Any], SoundRecipe]:
    """The first window's tensor, and the recipe with what followed the sound filled in."""
    with open_sound(source, recipe.sample_rate) as sound:
        rate, frames = _rate_and_frames(sound, recipe, recipe.hop)
        _, window = next(_windows(sound, tensor, rate, frames, frames))
    if round(sound.frames * rate / sound.rate) > frames:
        Assumption(
            f"{sound.name} lasts {sound.frames / sound.rate:.5g} s, longer than {tensor.label} "
            f"takes; used its first {frames / rate:.5g} s. Task.stream takes all of it."
        ).warn()
    assumptions = tuple(
        assumed_rate(tensor, f"{rate} Hz") if "sample_rate" in assumed.arguments else assumed
        for assumed in recipe.assumptions
    )
    return window, attrs.evolve(recipe, sample_rate=rate, frames=frames, assumptions=assumptions)


def sound_windows(
    source: SoundSource, recipe: SoundRecipe, tensor: TensorInfo, hop: float | None = None
) -> Iterator[tuple[float, NDArray[Any], SoundRecipe]]:
    """Each window's start in seconds, its tensor and the filled-in recipe, in constant memory.

    A window begins every ``hop`` seconds, which defaults to the recipe's and then to the window's
    length. The last is the first to reach the sound's end, and is filled with silence. An input
    of dynamic length takes windows of ``hop`` seconds, or without a hop the whole sound.
    """
    hop = as_hop(hop) or recipe.hop
    with open_sound(source, recipe.sample_rate) as sound:
        rate, frames = _rate_and_frames(sound, recipe, hop)
        step = _hop_frames(hop, rate) if hop else frames
        applied = attrs.evolve(recipe, sample_rate=rate, frames=frames, hop=hop)
        for start, window in _windows(sound, tensor, rate, frames, step):
            yield start / rate, window, applied


def _rate_and_frames(sound: Sound, recipe: SoundRecipe, hop: float | None) -> tuple[int, int]:
    """The recipe's, or else the sound's own."""
    rate = recipe.sample_rate or sound.rate
    if rate not in RATES or sound.rate not in RATES:
        raise FileError(
            f"cannot take {sound.name} from {sound.rate} Hz to {rate} Hz; rates run from "
            f"{RATES[0]} to {RATES[-1]}"
        )
    whole = max(round(sound.frames * rate / sound.rate), 1)
    frames = recipe.frames or (_hop_frames(hop, rate) if hop else whole)
    if frames * recipe.channels > MAX_SAMPLES:
        raise FileError(f"{sound.name} gives a tensor of over {MAX_SAMPLES} samples, the limit")
    return rate, frames


def _hop_frames(hop: float, rate: int) -> int:
    if round(hop * rate) < 1:
        raise InvalidOptionError(
            f"hop is {hop:g} s, less than one sample at {rate} Hz", arguments=("hop",)
        )
    return round(hop * rate)


def _windows(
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
