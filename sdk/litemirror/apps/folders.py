"""Putting generated files into a folder that may hold other classes, and the user's own work."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import attrs

from litemirror._core.files import replacing_folder, write_json
from litemirror_signatures.errors import FileError

RECORD = ".litemirror-app.json"
_FORMAT, _VERSION = "litemirror-app", 1

Digests = dict[str, str]
"""The SHA-256 of each file and subfolder, by its name."""


@attrs.frozen
class AppFolder:
    """A folder, and what each class that was generated into it has written there."""

    path: Path
    classes: dict[str, Digests]

    @classmethod
    def read(cls, path: Path) -> AppFolder:
        if path.exists() and not path.is_dir():
            raise FileError(f"{str(path)!r} is not a folder", path=str(path))
        record = path / RECORD
        if not record.exists():
            return cls(path, {})
        try:
            data = json.loads(record.read_bytes())
            if (data["format"], data["version"]) != (_FORMAT, _VERSION):
                raise ValueError("its format is unknown")
            return cls(path, {name: dict(files) for name, files in data["classes"].items()})
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise FileError(
                f"cannot read {str(record)!r}: {error}. Delete it, and overwrite the folder.",
                path=str(record),
            ) from None

    def is_first(self, name: str) -> bool:
        """Whether this is the folder's first class, to which golden/ and README.md belong."""
        return next(iter(self.classes), name) == name

    @contextlib.contextmanager
    def updating(self, name: str, overwrite: bool) -> Iterator[Path]:
        """An empty draft to fill. Its files then become those of class ``name``: all, or none."""
        old = self.classes.get(name, {})
        shared = {file for other, files in self.classes.items() if other != name for file in files}
        outdated = {RECORD}
        with replacing_folder(self.path, lambda entry: entry.name in outdated) as draft:
            yield draft
            new = {entry.name: _digest(entry) for entry in sorted(draft.iterdir())}
            outdated |= new.keys() | (old.keys() - shared)
            for file, digest in self._present(outdated - {RECORD}).items():
                if digest != new.get(file) and not overwrite:
                    self._check_replaceable(file, digest == old.get(file), file in shared)
            classes = {**self.classes, name: new}
            write_json(draft / RECORD, {"format": _FORMAT, "version": _VERSION, "classes": classes})

    def _present(self, names: set[str]) -> Digests:
        entries = sorted(self.path.iterdir()) if self.path.exists() else []
        return {entry.name: _digest(entry) for entry in entries if entry.name in names}

    def _check_replaceable(self, file: str, is_as_written: bool, is_shared: bool) -> None:
        if is_as_written and not is_shared:
            return
        reason = "it has been edited, or was not generated here"
        if is_shared:
            reason = "another class uses it, and it has been edited or is for another package"
        path = str(self.path / file)
        raise FileError(
            f"will not replace {path!r}: {reason}. Choose another folder, or set overwrite.",
            path=path,
            arguments=("overwrite",),
        )


def _digest(path: Path) -> str:
    """Line ends do not count, since git changes them on Windows."""
    if not path.is_dir():
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    entries = [entry for entry in sorted(path.iterdir()) if entry.name != ".DS_Store"]
    listing = "".join(f"{_digest(entry)} {entry.name}\n" for entry in entries)
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
