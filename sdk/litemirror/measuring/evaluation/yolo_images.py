"""Finding the images that a data.yaml names, also after the data set has moved."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from litemirror.inputs.files.folders import list_files, read_file

_SUFFIXES = tuple(
    ".avif .bmp .dng .gif .heic .heif .jfif .jp2 .jpeg .jpg .mpo .png .tif .tiff .webp".split()
)
_MAX_LIST_BYTES = 64 << 20
_MAX_PATH_LENGTH, _MAX_PATH_DEPTH = 4096, 64


def root_of(yaml_path: str, stated_root: str) -> Path:
    """The folder that the key "path" names, or else one of its name at or below the file."""
    folder, stated = Path(yaml_path).parent, _portable(stated_root)
    places = [folder / stated]
    if stated.name == folder.resolve().name:
        places.append(folder)
    if stated.name:
        places += [folder / stated.name, folder / "datasets" / stated.name]
    for place in filter(os.path.isdir, places):
        return place
    raise ValueError(
        f'its "path", {stated_root!r:.200}, is no folder. Correct it, or remove it if the splits '
        "lie beside the file"
    )


def locate(entries: Sequence[str], root: Path) -> dict[str, Path]:
    """Where those of a file's paths are that exist.

    A path that is not there as it stands may have moved with the whole set. Folders inside the set
    are never skipped, so "night/images/val" does not become "images/val".
    """
    paths = {entry: _portable(entry) for entry in entries}
    skipped = _old_root_depth([path for path in paths.values() if _is_absolute(path)], root)
    root_name = root.resolve().name
    found = {}
    for entry, path in paths.items():
        places = (root.joinpath(*tail) for tail in _tails(path, root_name, skipped))
        if place := next(filter(os.path.exists, places), None):
            found[entry] = place
    return found


def images_at(place: Path, root: Path) -> list[str]:
    """Those in a folder, or those that a text file lists. A missing one keeps its listed path."""
    if place.is_dir():
        return _images_among(list_files(place))
    if not place.is_file():
        raise ValueError(f"{str(place)!r} is neither a folder nor a plain file")
    text = read_file(place, _MAX_LIST_BYTES).decode("utf-8-sig")
    entries = list(filter(None, map(str.strip, text.splitlines())))
    found = locate(entries, place.parent)
    if len(found) < len(entries):
        found = locate(entries, root) | found
    if not os.path.isdir(root / "data"):  # CVAT and Darknet call the set's own folder so.
        inner = {entry.removeprefix("data/"): entry for entry in entries if entry not in found}
        found |= {inner[entry]: path for entry, path in locate(list(inner), root).items()}
    return [str(found.get(entry) or place.parent / entry) for entry in entries]


def label_file(image: str) -> Path | None:
    """It lies under "labels" in place of the last "images", or else beside the image."""
    beside = Path(image).with_suffix(".txt")
    return next(filter(os.path.isfile, (_under_labels(beside), beside)), None)


def label_files_of(place: Path) -> list[Path]:
    """Those in the "labels" folder that goes with a folder of images, if there is one."""
    folder = _under_labels(place / "any").parent
    if folder == place:
        return []
    return sorted(path for path in folder.rglob("[!.]*.txt") if path.name != "classes.txt")


def _under_labels(path: Path) -> Path:
    before, found, after = str(path.absolute()).rpartition(f"{os.sep}images{os.sep}")
    return Path(before + os.sep, "labels", after) if found else path


def _images_among(files: Sequence[str]) -> list[str]:
    """A file of an unknown type counts if it has labels, unless an image of its name has them."""
    stems = {os.path.splitext(file)[0] for file in files if file.lower().endswith(_SUFFIXES)}

    def is_image(file: str) -> bool:
        stem, suffix = os.path.splitext(file)
        if suffix.lower() in _SUFFIXES:
            return True
        return suffix.lower() != ".txt" and stem not in stems and label_file(file) is not None

    return list(filter(is_image, files))


def _portable(entry: str) -> PurePosixPath:
    slashed = entry.replace("\\", "/")
    if len(slashed) > _MAX_PATH_LENGTH or slashed.count("/") > _MAX_PATH_DEPTH:
        raise ValueError(
            f"the path {entry[:40]!r}... is past the limit of {_MAX_PATH_LENGTH} characters and "
            f"{_MAX_PATH_DEPTH} folders"
        )
    return PurePosixPath(slashed)


def _is_absolute(path: PurePosixPath) -> bool:
    """On any system."""
    return path.is_absolute() or str(path)[1:3] == ":/"


def _old_root_depth(paths: Sequence[PurePosixPath], root: Path) -> int:
    """How many first parts, which all the paths share, were the root on another machine."""
    columns = zip(*(path.parts for path in paths), strict=False)
    shared = [part for part, *_ in itertools.takewhile(lambda parts: len(set(parts)) == 1, columns)]
    for depth in range(1, len(shared) + 1):
        tails = {path.parts[depth:] for path in paths} - {(), ("images",)}  # Those hold any split.
        is_gone = depth == 1 or not os.path.exists(Path(*shared[:depth]))
        if is_gone and any(os.path.exists(root.joinpath(*tail)) for tail in tails):
            return depth
    return 0


def _tails(path: PurePosixPath, root_name: str, old_root_depth: int) -> Iterator[Sequence[str]]:
    """What the path may be from the root, likeliest first."""
    parts = path.parts
    yield parts
    if root_name in parts[:-1]:
        yield parts[parts.index(root_name) + 1 :]
    elif parts[:1] == ("..",) and parts[1:]:  # Roboflow's "../valid" lies beside the file.
        yield parts[1:]
    elif _is_absolute(path) and old_root_depth and parts[old_root_depth:] not in ((), ("images",)):
        yield parts[old_root_depth:]
