"""Files and folders as users name them: reading one, listing a folder, pairing several."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NoReturn

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror.inputs.files import File, name_of, opened, path_of
from litemirror_signatures.errors import FileError, InvalidInputCountError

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

    Links are followed, and each folder is read once. A broken link is listed, so that whoever
    opens it reports it. A folder without files is an error.
    """
    top = os.fspath(folder)
    files, seen = [], set()
    for parent, subfolders, names in os.walk(top, onerror=_refuse_folder, followlinks=True):
        real = Path(parent).resolve()
        if real in seen or real in Path(top).resolve().parents:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = _visible(subfolders)
        paths = [os.path.join(parent, name) for name in _visible(names)]
        files += [path for path in paths if os.path.isfile(path) or not os.path.exists(path)]
    if not files:
        raise FileError(f"the folder {top!r} has no files", path=top)
    return files


def pair_inputs(
    graph: GraphInfo,
    arguments: Sequence[str],
    *,
    inputs: Sequence[TensorInfo] | None = None,
    resolve: Callable[[str], str] = str,
) -> list[tuple[str, ...]]:
    """``[NAME=]PATH`` arguments as cases, each with a path for every one of ``inputs``.

    Unnamed paths fill the inputs that no argument names, by position. When every input is given
    several times, each round is a case. A folder stands for its files, and the folders of several
    inputs are paired by their files' names. ``inputs`` defaults to all of the graph's, and
    ``resolve`` turns each PATH into a real one.
    """
    inputs = graph.inputs if inputs is None else inputs
    given: dict[int, list[str]] = {tensor.position: [] for tensor in inputs}
    unnamed = []
    for argument in arguments:
        name, path = _split(argument, resolve)
        if name is None:
            unnamed.append(path)
        else:
            given.setdefault(graph.input(name).position, []).append(path)
    free = [paths for paths in given.values() if not paths]
    for paths, path in zip(itertools.cycle(free), unnamed):
        paths.append(path)

    columns = _expand_folders(list(given.values()))
    counts = {len(files) for files in columns}
    if 0 in counts or len(counts) > 1 or len(columns) > len(inputs) or (unnamed and not free):
        wanted = ", ".join(tensor.label for tensor in inputs) or "none"
        raise InvalidInputCountError(
            f"Give one file for each of the model's {len(inputs)} input(s) ({wanted}); got "
            f"{len(arguments)}."
        )
    return list(zip(*columns, strict=True)) or [()]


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


def _split(argument: str, resolve: Callable[[str], str]) -> tuple[str | None, str]:
    """The input's name, if there is one, and the path. Either may itself hold an "="."""
    if "=" not in argument or os.path.exists(argument):
        return None, resolve(argument)
    name, _, path = argument.rpartition("=")
    if not os.path.exists(resolve(path)):
        name, _, path = argument.partition("=")
    return name, resolve(path)


def _expand_folders(columns: list[list[str]]) -> list[list[str]]:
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
