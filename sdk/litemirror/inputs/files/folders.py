"""Files and folders as users name them: reading one, listing a folder, pairing several."""

import itertools
import os
import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NoReturn

from litemirror.inputs.files.sources import File, name_of, opened, path_of
from litemirror_signatures.errors import FileError

_HIDDEN_ON_WINDOWS = ("thumbs.db", "desktop.ini")


def read_file(file: File, limit: int) -> bytes:
    """The bytes of a file that may have at most ``limit`` of them."""
    try:
        with opened(file) as stream:
            data: bytes | str = stream.read(limit + 1)
        if len(data) > limit:
            raise ValueError(f"it is larger than {limit} bytes, the limit")
        return data.encode() if isinstance(data, str) else data
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"cannot read {name_of(file)}: {cause}", path=path_of(file)) from None


def list_files(folder: str | os.PathLike[str]) -> list[str]:
    """A folder's files at any depth, in order of name, without hidden ones.

    Links are followed, and each folder is read once, under the path with the fewest links. A
    broken link is listed, so that whoever opens it reports it. A folder without files is an error.
    """
    top = os.fspath(folder)
    listings, seen = {}, set(Path(top).resolve().parents)
    roots = [top]
    for root in roots:  # It grows by the links that each walk passes over.
        for parent, subfolders, names in os.walk(root, onerror=_refuse_folder):
            real = Path(parent).resolve()
            if real in seen:
                subfolders.clear()
                continue
            seen.add(real)
            subfolders[:] = _visible(subfolders)
            roots += filter(os.path.islink, (os.path.join(parent, name) for name in subfolders))
            listings[Path(parent).parts] = [os.path.join(parent, name) for name in _visible(names)]
    paths = (path for parts in sorted(listings) for path in listings[parts])
    files = [path for path in paths if os.path.isfile(path) or not os.path.exists(path)]
    if not files:
        raise FileError(f"the folder {top!r} has no files", path=top)
    return files


def _visible(names: list[str]) -> list[str]:
    return sorted(
        name
        for name in names
        if not name.startswith(".") and name.lower() not in _HIDDEN_ON_WINDOWS
    )


def _refuse_folder(error: OSError) -> NoReturn:
    raise FileError(
        f"cannot read the folder {error.filename!r}: {error.strerror}", path=error.filename
    ) from None


def expand_folders(columns: list[list[str]]) -> list[list[str]]:
    """Each input's paths, with files in place of folders."""
    expanded: list[list[str]] = [[] for _ in columns]
    for paths in itertools.zip_longest(*columns):
        folders = [path for path in paths if path is not None and os.path.isdir(path)]
        contents = _in_same_order({folder: list_files(folder) for folder in folders})
        for files, path in zip(expanded, paths, strict=True):
            if path is not None:
                files += contents.get(path, [path])
    return expanded


def _in_same_order(contents: dict[str, list[str]]) -> dict[str, list[str]]:
    """Each folder's files, ordered so that those which belong together have the same place."""
    if len(contents) < 2:
        return contents
    keys: tuple[Callable[[str], Hashable], ...] = (str, _stem, _numbers)
    for key in keys:
        keyed = {
            folder: {key(os.path.relpath(file, folder)): file for file in files}
            for folder, files in contents.items()
        }
        first = next(iter(keyed.values()))
        if all(
            files.keys() == first.keys() and len(files) == len(contents[folder])
            for folder, files in keyed.items()
        ):
            return {folder: [files[name] for name in first] for folder, files in keyed.items()}
    raise _unpaired(contents)


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _numbers(name: str) -> tuple[int, ...]:
    """What ``left_07.png`` and ``right_7.npy`` have in common."""
    return tuple(map(int, re.findall(r"\d+", _stem(name))))


def _unpaired(contents: dict[str, list[str]]) -> FileError:
    stems = {
        folder: [_stem(os.path.relpath(file, folder)) for file in files]
        for folder, files in contents.items()
    }
    advice = "Folders for several inputs are paired by their files' names."
    for folder, other in itertools.permutations(contents, 2):
        if alone := set(stems[folder]) - set(stems[other]):
            file = contents[folder][stems[folder].index(min(alone))]
            return FileError(f"{other!r} has no file to go with {file!r}. {advice}", path=file)
    return FileError(f"some files in {list(contents)} differ only by their extension. {advice}")
