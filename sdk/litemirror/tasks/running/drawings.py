"""The files of ``litemirror run --draw``: a photo, an audio timeline or a video, with answers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import ExifTags, Image

from litemirror._common.files import MARK
from litemirror.tasks.answers.canvas import encoded
from litemirror.tasks.cases import Case
from litemirror.tasks.result import Result
from litemirror.tasks.session import Feed, Session
from litemirror_signatures.errors import FileError

Draw = Callable[[Feed, Result], None]

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
MOVIE_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")


def drawing_name(name: str, is_video: bool) -> str:
    """An input's own name, with another extension after it where the drawing needs one."""
    suffixes = MOVIE_SUFFIXES if is_video else PICTURE_SUFFIXES
    return name if name.lower().endswith(suffixes) else name + suffixes[0]


@contextlib.contextmanager
def drawing(session: Session, case: Case, path: Path, name: str) -> Iterator[Draw]:
    """A function that takes each result of a case. ``name`` is the user's for the file."""
    if session.is_video(case):
        from litemirror.tasks.running.movies import open_movie  # It needs an extra.

        if not name.lower().endswith(MOVIE_SUFFIXES):
            extensions = ", ".join(MOVIE_SUFFIXES)
            raise FileError(f"a video is drawn as a video, so {name!r} must end in {extensions}")
        with open_movie(path, Path(name).suffix, MARK) as movie:
            yield lambda _, result: movie.add(result.draw(), result.start or 0)
    elif session.is_sound(case):
        from litemirror.tasks.running.timeline import Timeline  # Its libraries are slow to import.

        timeline = Timeline(*case.values())
        yield timeline.add
        _save(timeline.draw(), path, name)
    else:
        yield lambda _, result: _save(result.draw(), path, name)


def _save(picture: Image.Image, path: Path, name: str) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = MARK
    path.write_bytes(encoded(picture, name, exif=exif))
