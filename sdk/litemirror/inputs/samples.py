"""A sound's samples, block by block, from a file or an array."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

import attrs
import numpy as np
import soundfile
from numpy.typing import NDArray

from litemirror.inputs.files import AAC_SUFFIXES, File, is_file, name_of, opened, path_of, suffix_of
from litemirror_signatures.errors import FileError, InvalidInputTypeError, InvalidOptionError

SoundSource: TypeAlias = "File | NDArray[Any]"

_BLOCK_FRAMES = 8192
_LOUDEST = 16  # Float recordings may overshoot 1, but by far less than this.


@attrs.frozen
class Sound:
    """An open sound. Its ``blocks`` are float32 frames x channels, from -1 to 1."""

    name: str
    rate: int
    frames: int
    channels: int
    blocks: Iterator[NDArray[Any]]


class _Decoder(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Keeps soundfile from seeking after each block, which upsets the MP3 decoder."""
        return False


@contextlib.contextmanager
def open_sound(source: SoundSource, array_rate: int | None) -> Iterator[Sound]:
    """``array_rate`` is the sample rate of an array, which has none of its own."""
    if isinstance(source, np.ndarray):
        yield _from_array(source, array_rate)
        return
    if not is_file(source):
        raise InvalidInputTypeError(
            f"a sound is a path, a file object or an array of samples; got {type(source).__name__}"
        )
    name, path = name_of(source), path_of(source)
    try:
        with opened(source) as stream, _open_decoder(stream, source) as file:
            yield Sound(
                name, file.samplerate, file.frames, file.channels, _file_blocks(file, source)
            )
    except OSError as error:
        raise FileError(f"cannot read {name}: {error.strerror or error}", path=path) from None
    except soundfile.SoundFileError:
        raise FileError(
            f"{name} is not sound that can be read; save it as WAV or FLAC", path=path
        ) from None


def _open_decoder(stream: IO[bytes], source: File) -> _Decoder:
    if stream.closed or not stream.seekable() or not isinstance(stream.read(0), bytes):
        raise OSError("a sound needs a file that is open for reading bytes and can seek")
    stream.seek(0)
    is_mp4 = stream.read(8)[4:] == b"ftyp"
    stream.seek(0)
    try:
        if not isinstance(source, str | os.PathLike):
            return _Decoder(stream, "r")
        # A file object is read through callbacks, which swallow exceptions, even Ctrl-C.
        os.lseek(stream.fileno(), 0, os.SEEK_SET)
        return _Decoder(os.dup(stream.fileno()), "r")
    except soundfile.SoundFileError:
        if is_mp4 or suffix_of(source) in AAC_SUFFIXES:
            raise OSError("m4a and AAC are not supported; save it as WAV or FLAC") from None
        raise


def _file_blocks(file: _Decoder, source: File) -> Iterator[NDArray[Any]]:
    while len(block := file.read(_BLOCK_FRAMES, "float32", always_2d=True)):
        if problem := _out_of_range(block):
            raise FileError(f"{name_of(source)} {problem}", path=path_of(source))
        yield block


def _from_array(samples: NDArray[Any], rate: int | None) -> Sound:
    if not (samples.dtype.kind == "f" or samples.dtype.name == "int16") or samples.ndim not in (
        1,
        2,
    ):
        raise InvalidInputTypeError(
            "an array of samples holds floats from -1 to 1 or int16, as frames or as frames x "
            f"channels; got {samples.dtype} with shape {samples.shape}"
        )
    if not rate:
        raise InvalidOptionError(
            "neither the model nor an array gives a sample rate. Set sample_rate.",
            arguments=("sample_rate",),
        )
    if samples.ndim == 1:
        samples = samples[:, None]
    elif len(samples) < samples.shape[1]:  # Channels first, as a batch of one is.
        samples = samples.T
    frames, channels = samples.shape
    return Sound("the array", rate, frames, channels, _array_blocks(samples))


def _array_blocks(samples: NDArray[Any]) -> Iterator[NDArray[Any]]:
    full_scale = 1 if samples.dtype.kind == "f" else 32768
    for start in range(0, len(samples), _BLOCK_FRAMES):
        block = samples[start : start + _BLOCK_FRAMES] / full_scale
        if problem := _out_of_range(block):
            raise InvalidInputTypeError(f"the array {problem}")
        yield block.astype(np.float32)


def _out_of_range(block: NDArray[Any]) -> str | None:
    peak = np.abs(block).max()
    if not np.isfinite(peak):
        return "has samples that are NaN or infinite"
    if peak > _LOUDEST:
        return (
            f"has float samples as large as {peak:g}, but their range is -1 to 1. If they are "
            "16-bit values, divide them by 32768 or store them as int16."
        )
    return None
