"""The one way in which litemirror writes a file or a folder: whole, or not at all."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from litemirror_signatures.errors import FileError


@contextlib.contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """A path at which to write a file or make a folder, which then takes the target's place.

    It has the target's name, so its extension can choose a format. If the block raises, or the
    disk is full, the target stays as it was and nothing is left behind.
    """
    final = Path(target).resolve()  # Through a link, it is the linked file that is replaced.
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".litemirror-", dir=final.parent) as work:
            draft = Path(work, "new", Path(target).name or final.name)
            draft.parent.mkdir()
            yield draft
            _swap(draft, final, Path(work, "old"))
    except OSError as error:
        path = os.fspath(target)
        raise FileError(f"cannot write {path!r}: {error.strerror or error}", path=path) from None


def write_json(target: str | os.PathLike[str], data: object) -> None:
    """Write JSON data for people to read and edit."""
    with replacing(target) as draft:
        draft.write_bytes(json.dumps(data, indent=2, allow_nan=False).encode() + b"\n")


def _swap(draft: Path, final: Path, old: Path) -> None:
    if final.exists():
        if final.is_dir() != draft.is_dir() or not (final.is_dir() or final.is_file()):
            raise OSError(f"it exists, and is not a {'folder' if draft.is_dir() else 'plain file'}")
        shutil.copymode(final, draft)
    if not final.is_dir():
        draft.replace(final)
        return
    try:  # No system replaces a folder in one step, so the old one is kept until the new is in.
        final.rename(old)
        draft.rename(final)
    finally:
        if old.exists() and not final.exists():
            old.rename(final)
