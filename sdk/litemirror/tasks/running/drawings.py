"""The files of ``litemirror run --draw``: a photo, an audio timeline or a video, with answers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from litemirror._common.files import MARK, Writing
from litemirror.tasks.answers.canvas import encoded
from litemirror.tasks.cases import Case, NamedSources
from litemirror.tasks.feeds import Feed, Feeder
from litemirror.tasks.result import Result
from litemirror.tasks.running.saved_results import folder_names
from litemirror_signatures.errors import FileError

Draw = Callable[[Feed, Result], None]

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
MOVIE_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")


class DrawingTarget(NamedTuple):
    """A file's draft, and the user's name for it. Without one, it is named after its input."""

    draft: Path
    name: str | None = None


def drawing_targets(
    files: Writing, draw: str | None, cases: Sequence[NamedSources], is_many: bool
) -> Sequence[DrawingTarget | None]:
    """Where each case is drawn: in the file ``draw``, or in that folder if there are many."""
    if not draw:
        return [None] * len(cases)
    if not is_many:
        return [DrawingTarget(files.path(draw), draw)]
    folder = files.folder(draw)
    targets = [DrawingTarget(folder / name) for name in folder_names(cases)]
    for parent in {target.draft.parent for target in targets}:
        parent.mkdir(parents=True, exist_ok=True)
    return targets


@contextlib.contextmanager
def drawing(feeder: Feeder, case: Case, target: DrawingTarget | None) -> Iterator[Draw | None]:
    """A function that takes each result of a case, if it has a target."""
    if not target:
        yield None
        return
    pieces, (path, name) = feeder.cuts_into(case), target
    if name is None:  # The input's own, with another extension after it if the drawing needs one.
        suffixes = MOVIE_SUFFIXES if pieces == "frames" else PICTURE_SUFFIXES
        name = path.name if path.name.lower().endswith(suffixes) else path.name + suffixes[0]
        path = path.with_name(name)
    if pieces == "frames":
        from litemirror.tasks.running.movies import open_movie  # It needs an extra.

        if not name.lower().endswith(MOVIE_SUFFIXES):
            extensions = ", ".join(MOVIE_SUFFIXES)
            raise FileError(f"a video is drawn as a video, so {name!r} must end in {extensions}")
        with open_movie(path, Path(name).suffix, MARK) as movie:
            yield lambda _, result: movie.add(result.draw(), result.start or 0)
    elif pieces == "windows":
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
