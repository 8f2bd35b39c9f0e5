"""The one way in which litemirror writes a file or a folder: whole, or not at all.

What is new is written as a draft beside its target, and takes its place only when complete. If
the writing fails, or the disk is full, the target stays as it was and nothing is left behind.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from litemirror_signatures.errors import FileError

_work_folders: set[Path] = set()
_moving = threading.Lock()


@contextlib.contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """A path at which to write a file. It has the target's name, and so its extension."""
    final = Path(target).resolve()  # Through a link, it is the linked file that is replaced.
    with _work_folder(target, final.parent) as work:
        if final.exists() and not final.is_file():
            raise OSError("it exists, and is not a plain file")
        draft = work / (Path(target).name or final.name)
        yield draft
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)


@contextlib.contextmanager
def replacing_folder(
    target: str | os.PathLike[str], is_outdated: Callable[[Path], bool] = lambda entry: True
) -> Iterator[Path]:
    """An empty folder to fill. Its entries replace those of the target that are outdated.

    The target itself stays, as a shell may be in it. An entry that is not outdated is kept, and
    it is an error if a new one has its name.
    """
    final = Path(target).resolve()
    nearest = next(folder for folder in (final, *final.parents) if folder.exists())
    with _work_folder(target, nearest) as work:
        new, old = work / "new", work / "old"
        new.mkdir()
        old.mkdir()
        yield new
        final.mkdir(parents=True, exist_ok=True)
        outdated = [entry for entry in final.iterdir() if entry != work and is_outdated(entry)]
        _move_all(
            [(entry, old / entry.name) for entry in outdated]
            + [(entry, final / entry.name) for entry in sorted(new.iterdir())]
        )


def write_json(target: str | os.PathLike[str], data: object) -> None:
    """Write JSON data for people to read and edit."""
    text = json.dumps(data, indent=2, allow_nan=False, ensure_ascii=False) + "\n"
    with replacing(target) as draft:
        draft.write_bytes(text.encode(errors="backslashreplace"))


def discard_drafts() -> None:
    """Remove all drafts, for a process that is about to end. None takes its place afterwards."""
    _moving.acquire()
    for work in list(_work_folders):
        shutil.rmtree(work, ignore_errors=True)


@contextlib.contextmanager
def _work_folder(target: str | os.PathLike[str], parent: Path) -> Iterator[Path]:
    try:
        if parent.exists() and not parent.is_dir():
            raise OSError(f"{str(parent)!r} exists, and is not a folder")
        with tempfile.TemporaryDirectory(prefix=".litemirror-", dir=parent) as name:
            _work_folders.add(Path(name))
            try:
                yield Path(name)
            finally:
                _work_folders.discard(Path(name))
    except OSError as error:
        path = os.fspath(target)
        raise FileError(f"cannot write {path!r}: {error.strerror or error}", path=path) from None


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make every move or, if one fails or Ctrl-C comes, take back those that were made."""
    begun = []
    with _moving:
        try:
            for source, destination in moves:
                if os.path.lexists(destination):
                    raise OSError(f"{destination.name!r} is in the way, and is no earlier result")
                begun.append((source, destination))
                source.rename(destination)
        except BaseException:
            for source, destination in reversed(begun):
                if not os.path.lexists(source):
                    destination.rename(source)
            raise
