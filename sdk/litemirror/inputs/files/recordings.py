"""What phones and browsers record, read by PyAV: a video's frames, and sound in AAC or WebM."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from numpy.typing import NDArray

from litemirror._common.assumptions import Assumption
from litemirror.inputs.files.sources import File, name_of, opened, path_of
from litemirror_signatures.errors import FileError
from litemirror_signatures.extras import require

if TYPE_CHECKING:
    import av
    from av.container import InputContainer
    from av.stream import Stream
else:
    av = require("av", '"litemirror[video]"')

_FORMATS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,aac"}
"""FFmpeg's playlists are left out, since they would open other files and the network."""
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
"""Before release 19, which lacks this argument, PyAV refuses a title that is not in UTF-8."""
_MISSING_SECONDS = 0.1
"""A whole file's packets may end so long before the duration that it states."""


def sound_blocks(file: File, stream: IO[bytes], warns: bool) -> Iterator[tuple[int, NDArray[Any]]]:
    """From the start of an open file: the sample rate, and float32 frames x channels."""
    stream.seek(0, os.SEEK_END)  # Another reader may have moved the file behind its buffer.
    stream.seek(0)
    with open_container(file, stream) as container:
        as_floats = av.AudioResampler("flt")
        for frame in decoded_frames(
            container, first_stream(container, "audio"), name_of(file), warns
        ):
            for block in as_floats.resample(frame):
                yield block.sample_rate, block.to_ndarray().reshape(block.samples, -1)


@contextlib.contextmanager
def open_container(file: File, stream: IO[bytes] | None = None) -> Iterator[InputContainer]:
    """FFmpeg gets no path, which it might take for an address."""
    try:
        with (
            opened(stream or file) as content,
            av.open(content, "r", options=_FORMATS, **_ANY_TAGS) as container,
        ):
            yield container
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, av.FFmpegError):
            cause = (
                f"it is no video or sound, or it is damaged ({cause}). An MP4 whose recording was "
                "cut off lacks its index, and needs repair"
            )
        raise FileError(f"cannot read {name_of(file)}: {cause}", path=path_of(file)) from None


def first_stream(container: InputContainer, kind: str) -> Stream:
    stream = container.streams.best(kind)  # type: ignore[arg-type]
    if stream is None:
        raise ValueError(f"it has no {kind} track")
    return stream


def decoded_frames(
    container: InputContainer, stream: Stream, name: str, warns: bool
) -> Iterator[Any]:
    """The frames that can be decoded. A file without any is an error."""
    count, seconds_read, is_damaged = 0, 0.0, False
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            end = (packet.pts + (packet.duration or 0)) * packet.time_base
            seconds_read = max(seconds_read, float(end))
        if packet.stream.index != stream.index:
            continue
        is_damaged |= packet.is_corrupt
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            frames, is_damaged = [], True
        count += len(frames)
        yield from frames
    if not count:
        raise ValueError(f"nothing of its {stream.type} track can be decoded")
    if warns and (is_damaged or _ends_early(container, seconds_read)):
        Assumption(f"{name} is cut short or damaged; used what could be read of it").warn()


def _ends_early(container: InputContainer, seconds_read: float) -> bool:
    """Bare AAC states no duration, and FFmpeg only estimates one."""
    stated = (container.duration or 0) / av.time_base
    return container.format.name != "aac" and seconds_read < stated - _MISSING_SECONDS
