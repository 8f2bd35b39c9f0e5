"""Putting generated files into a folder that may hold other classes, and the user's own work."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from litemirror._common.files import writing
from litemirror._common.records import Record
from litemirror.apps.languages import Layout
from litemirror_signatures.errors import FileError

_RECORD = Record(".litemirror-app.json", "litemirror-app", 1)

_GOLDEN_FILE = re.compile(
    r"case\d+_(crop\d+_)?((input|output|sound|source)\d+\.bin|(answer|tolerances)\.txt"
    r"|(pixels|camera|camera_input)\.bin)"
    r"|manifest\.json|\.gitattributes"
)

_EDITED = "it has been edited. Choose another folder, or set overwrite."
_SHARED = (
    "another class uses it, and it has been edited, or is for another package or from another "
    "release. Choose another folder, or set overwrite and generate each class again."
)
_FOREIGN = (
    "it was not generated here, so not even overwrite does. Move it, or choose another folder."
)
_FOREIGN_FOLDER = "it was not generated here. Choose another folder, or set overwrite to add to it."

Digests = dict[str, str]
"""The SHA-256 of each file and of each folder of recorded cases, by its path."""


@attrs.frozen
class AppFolder:
    """A folder, and what each class that was generated into it has written there."""

    path: Path
    classes: dict[str, Digests]

    @classmethod
    def read(cls, path: Path) -> AppFolder:
        if path.exists() and not path.is_dir():
            raise FileError(f"{str(path)!r} is not a folder", path=str(path))
        record = path / _RECORD.name
        if not record.exists():
            return cls(path, {})
        try:
            data = _RECORD.read(path)
            classes = {name: dict(files) for name, files in data["classes"].items()}
            for file in (Path(name) for files in classes.values() for name in files):
                if file.anchor or ".." in file.parts or not file.parts:
                    raise ValueError(f"{str(file)!r} is not in the folder")
            return cls(path, classes)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise FileError(
                f"{str(path)!r} has a damaged record: {error}. Delete it and the generated files, "
                "or choose another folder.",
                path=str(record),
            ) from None

    def key(self, name: str, suffix: str) -> str:
        """A class's key in the record. The same name in another language is another class."""
        is_taken = name in self.classes and name + suffix not in _file_names(self.classes[name])
        return name + suffix if is_taken else name

    def check_alike(self, key: str, suffix: str, layout: Layout, is_compiled: bool) -> None:
        """The classes of one language share their support files, so they must have one form."""
        for other, files in self.classes.items():
            if other == key or f"Graph{suffix}" not in _file_names(files):
                continue
            was_compiled = f"CompiledModelEngine{suffix}" in _file_names(files)
            if f"{layout.sources}Graph{suffix}" not in files or was_compiled != is_compiled:
                raise FileError(
                    f"{str(self.path)!r} has the class {other}, with other settings of module, "
                    "package or binding. Use the same ones, or choose another folder.",
                    path=str(self.path),
                    arguments=("module", "package", "binding"),
                )

    def is_first(self, key: str) -> bool:
        """Whether this is the folder's first class, to which golden/ and README.md belong."""
        return next(iter(self.classes), key) == key

    @contextlib.contextmanager
    def updating(self, key: str, overwrite: bool) -> Iterator[Path]:
        """An empty draft to fill. Its files then become those of that class: all, or none."""
        old = self.classes.get(key, {})
        shared = {file for other, files in self.classes.items() if other != key for file in files}
        with writing() as files:
            draft = files.folder(self.path)
            yield draft
            new = {path.relative_to(draft).as_posix(): _digest(path) for path in _entries(draft)}
            for name in sorted(new.keys() | (old.keys() - shared)):
                path = self.path / name
                if not path.exists():
                    continue
                digest = _digest(path)
                if name in old or name in shared:
                    is_as_written = digest == old.get(name) and name not in shared
                    if not (overwrite or is_as_written or digest == new.get(name)):
                        raise _refusal(path, _SHARED if name in shared else _EDITED)
                    files.claim(self.path, _generated_files(path, name))
                elif digest == new[name]:  # The user's own, such as the model, which stays theirs.
                    del new[name]
                elif not (path.is_dir() and overwrite):
                    raise _refusal(path, _FOREIGN_FOLDER if path.is_dir() else _FOREIGN)
            files.claim(self.path, [Path(_RECORD.name)] if self.classes else [])
            _RECORD.write(draft, {"classes": {**self.classes, key: new}})


def _refusal(path: Path, reason: str) -> FileError:
    message = f"will not replace {str(path)!r}: {reason}"
    return FileError(message, path=str(path), arguments=("overwrite",))


def _file_names(files: Digests) -> set[str]:
    return {Path(file).name for file in files}


def _entries(folder: Path) -> Iterator[Path]:
    """Its files at any depth. A folder of recorded cases counts as one."""
    for entry in sorted(folder.iterdir()):
        is_whole = entry.is_file() or any(entry.glob("case0_*"))
        yield from [entry] if is_whole else _entries(entry)


def _generated_files(path: Path, name: str) -> list[Path]:
    """A file itself, or those in a test's golden folder that have the names that we give."""
    if not path.is_dir():
        return [Path(name)]
    return [Path(name, file) for file in os.listdir(path) if _GOLDEN_FILE.fullmatch(file)]


def _digest(path: Path) -> str:
    """Line ends do not count, since git changes them on Windows."""
    if not path.is_dir():
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    entries = [entry for entry in sorted(path.iterdir()) if entry.name != ".DS_Store"]
    listing = "".join(f"{_digest(entry)} {entry.name}\n" for entry in entries)
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
