"""Finding the images that a data.yaml lists. Its paths are often those of another machine."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from litemirror.inputs.files.folders import list_files, read_file

_SUFFIXES = (".avif", ".bmp", ".heic", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp")
_MAX_LIST_BYTES = 64 << 20


def roots_of(yaml_path: str, stated_root: str) -> list[Path]:
    """The folders from which the file's paths may start, likeliest first."""
    folder, stated = Path(yaml_path).parent, _portable(stated_root)
    return [folder / stated, folder, folder / stated.name, folder / "datasets" / stated.name]


def locate(entry: str, roots: Sequence[Path]) -> Path | None:
    return next(filter(os.path.exists, _places(_portable(entry), roots)), None)


def images_at(place: Path, roots: Sequence[Path]) -> list[str]:
    """Those in a folder, or those that a text file lists. A missing one keeps its listed path."""
    if place.is_dir():
        return [path for path in list_files(place) if path.lower().endswith(_SUFFIXES)]
    text = read_file(place, _MAX_LIST_BYTES).decode("utf-8-sig")
    entries = filter(None, map(str.strip, text.splitlines()))
    return [str(locate(entry, [place.parent, *roots]) or entry) for entry in entries]


def label_file(image: str) -> Path | None:
    """It lies under "labels" in place of the last "images", or else beside the image."""
    beside = Path(image).with_suffix(".txt")
    before, found, after = f"{beside.absolute()}".rpartition(f"{os.sep}images{os.sep}")
    apart = Path(before + os.sep, "labels", after) if found else beside
    return next((path for path in (apart, beside) if path.is_file()), None)


def _portable(entry: str) -> PurePosixPath:
    return PurePosixPath(entry.replace("\\", "/"))


def _places(entry: PurePosixPath, roots: Sequence[Path]) -> Iterator[Path]:
    """The path as it stands, and then without more and more of its first folders."""
    if entry.parts[:1] == ("..",):  # Roboflow writes "../valid" for the folder beside the file.
        yield from (root.joinpath(*entry.parts[1:]) for root in roots)
    for start in range(max(len(entry.parts), 1)):
        tail = entry.parts[start:]
        if not (start and tail == ("images",)):  # That might hold every split.
            yield from (root.joinpath(*tail) for root in roots)
