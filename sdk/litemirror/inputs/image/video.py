"""A video's frames as a player shows them: upright, in sRGB, and with square pixels."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from litemirror._common.progress import with_progress
from litemirror.inputs.files.recordings import Track, open_track
from litemirror.inputs.files.sources import File
from litemirror.inputs.image.color_tags import ColorTags
from litemirror.inputs.image.frames import CameraFrame
from litemirror.inputs.image.pictures import (
    MAX_PIXELS,
    ArrayPicture,
    Size,
    TurnedPicture,
    check_size,
)

if TYPE_CHECKING:
    import av

_USUAL_RATE = 30
_UNSPECIFIED_MATRIX = 2
_MIN_HD_WIDTH, _MAX_SD_HEIGHT = 1280, 576
_MAX_DECODED_PIXELS = MAX_PIXELS * 21 // 20
"""For a frame that is larger than the header says. The decoder counts its padding too."""


def video_frames(file: File, shows_progress: bool = False) -> Iterator[tuple[float, CameraFrame]]:
    """Each frame, with its time in seconds from the first. If any is lost, an error follows."""
    with open_track(file, "video", decodes=False) as track:
        if track.stream.width:
            _display_size(track, track.stream.width, track.stream.height)
    with open_track(file, "video") as track:
        decoder = track.stream.codec_context
        decoder.options = {"max_pixels": str(_MAX_DECODED_PIXELS)}
        if decoder.name == "h264":  # With threads, it does not notice a frame's missing slices.
            decoder.thread_count = 1
        frames = _timed_frames(track)
        if shows_progress:
            frames = with_progress(frames, track.stream.frames or None, "frames")
        turn = None
        for start, frame in frames:
            turn = turn or _turn(frame)
            pixels = _srgb_pixels(frame, _display_size(track, frame.width, frame.height))
            yield round(start, 6), CameraFrame(TurnedPicture(ArrayPicture(pixels), *turn))


def _timed_frames(track: Track) -> Iterator[tuple[float, av.VideoFrame]]:
    """A frame without a time, or with one that goes back, follows the last at the usual rate."""
    period = 1 / float(track.stream.guessed_rate or _USUAL_RATE)
    has_only_decoding_times = track.container.format.name == "avi"
    start, origin = -period, None
    for frame in track.frames():
        ticks = frame.dts if has_only_decoding_times else frame.pts
        if ticks is None:
            start += period
        else:
            seconds = float(ticks * track.stream.time_base)
            if origin is None or seconds - origin < start:
                origin = seconds - (start + period)
            start = seconds - origin
        yield start, frame


def _display_size(track: Track, width: int, height: int) -> Size:
    """The width follows the pixels' aspect ratio. A size over the limit is refused."""
    check_size(width, height, "a frame")
    display_width = round(width * (track.stream.sample_aspect_ratio or 1))
    check_size(display_width, height, "a frame")
    return display_width, height


def _srgb_pixels(frame: av.VideoFrame, size: Size) -> NDArray[Any]:
    short_side, long_side = sorted((frame.width, frame.height))
    is_hd = long_side >= _MIN_HD_WIDTH or short_side > _MAX_SD_HEIGHT
    matrix = "ITU709" if is_hd and frame.colorspace == _UNSPECIFIED_MATRIX else None
    tags = ColorTags(frame.color_primaries, frame.color_trc)
    if not tags.needs_converting:
        return frame.reformat(*size, "rgb24", matrix).to_ndarray()
    return tags.srgb_pixels(frame.reformat(*size, "rgb48le", matrix).to_ndarray())


def _turn(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to swap the axes, and then to flip x and y.

    A phone stores its sensor's rows, and a matrix that takes (x, y) to (ax + cy, bx + dy).
    """
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
