"""A video's frames as upright images."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING

from litemirror._common.progress import with_progress
from litemirror.inputs.files.recordings import decoded_frames, first_stream, open_container
from litemirror.inputs.files.sources import File, name_of
from litemirror.inputs.image.frames import CameraFrame
from litemirror.inputs.image.pictures import ArrayPicture, TurnedPicture, check_size

if TYPE_CHECKING:
    import av

_USUAL_RATE = 30


def video_frames(file: File, shows_progress: bool = False) -> Iterator[tuple[float, CameraFrame]]:
    """Each upright frame, with its time in seconds from the first."""
    with open_container(file) as container:
        stream = first_stream(container, "video")
        frames = decoded_frames(container, stream, name_of(file), warns=True)
        if shows_progress:
            frames = with_progress(frames, stream.frames or None, "frames")
        first = next(frames)
        turn = _turn(first)
        for number, frame in enumerate(itertools.chain([first], frames)):
            check_size(frame.width, frame.height, "a frame")
            stored = ArrayPicture(frame.to_ndarray(format="rgb24"))
            if frame.pts is None or first.pts is None:
                start = number / float(stream.guessed_rate or _USUAL_RATE)
            else:
                start = frame.time - first.time
            yield round(start, 6), CameraFrame(TurnedPicture(stored, *turn))


def _turn(frame: av.VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to swap the axes, and then to flip x and y.

    A phone stores its sensor's rows, and a matrix that takes (x, y) to (ax + cy, bx + dy).
    """
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
