"""Finding a COCO file's images. A ``file_name`` may be bare, or a path on another machine."""

import collections
import functools
import operator
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from litemirror.inputs.files.folders import list_files
from litemirror_signatures.errors import FileError


class ImageFinder:
    """Seeks in ``image_folder``, or else near the annotations.

    ``guessed`` lists the files that were taken from a folder which nothing speaks for.
    """

    def __init__(self, annotations: str, image_folder: str | None) -> None:
        self.guessed: list[str] = []
        self._annotations = annotations
        self._folder = image_folder or os.path.dirname(annotations)
        self._root = self._folder or os.curdir
        if not image_folder and Path(self._root).resolve().name.lower() == "annotations":
            self._root = os.path.normpath(os.path.join(self._root, os.pardir))  # As in COCO itself.

    def find(self, file_names: Sequence[str]) -> list[str]:
        """Each image's path. For one that is missing, the path at which it was expected."""
        names = [name.replace("\\", "/") for name in file_names]
        by_folder = collections.defaultdict(list)
        for name in names:
            by_folder[name.rpartition("/")[0]].append(name)
        paths: dict[str, str] = {}
        for folder, neighbours in by_folder.items():
            found = self._find_neighbours(folder, neighbours)
            self.guessed += self._doubtful(folder, list(found.values()))
            paths |= found
        return [paths.get(name) or self._expected(name) for name in names]

    def _find_neighbours(self, folder: str, names: Sequence[str]) -> dict[str, str]:
        """Where one folder's images have moved. None comes from a less likely place than others."""
        if any(os.path.isfile(self._expected(name)) for name in names):
            return {}
        named = os.path.join(self._root, folder, "")
        within = named if _is_subfolder(folder) and os.path.isdir(named) else self._root
        likeness = {name: self._namesakes(name, within) for name in names}
        best = max((value for paths in likeness.values() for value in paths.values()), default=None)
        found = {}
        for name, paths in likeness.items():
            likeliest = [path for path in paths if paths[path] == best]
            if len(likeliest) > 1:
                raise FileError(
                    f"the image {name!r} of {self._annotations!r} could be {likeliest[0]!r} or "
                    f"{likeliest[1]!r}; set images to its folder",
                    path=self._annotations,
                    arguments=("images",),
                )
            if likeliest:
                found[name] = likeliest[0]
        return found

    def _namesakes(self, name: str, within: str) -> dict[str, tuple[int, bool]]:
        """For each: how many last parts it shares, and whether the annotations name its folder.

        COCO's own "instances_val2017.json" is for the images in "val2017".
        """
        wanted = name.split("/")
        likeness = {}
        for path in self._paths_by_name[wanted[-1]]:
            found = Path(path)
            shared = sum(map(operator.eq, reversed(found.parts), reversed(wanted)))
            if shared > 1 or found.is_relative_to(within):
                likeness[path] = shared, found.parent.name in Path(self._annotations).stem
        return likeness

    def _doubtful(self, folder: str, paths: Sequence[str]) -> list[str]:
        """Those that lie apart from most others, or in another subfolder than the one named."""
        parents = collections.Counter(map(os.path.dirname, paths))
        trusted = [parent for parent, _ in parents.most_common(1)]
        if _is_subfolder(folder):
            named = Path(folder).name, Path(self._root).name
            trusted = [parent for parent in parents if Path(parent).name in named]
        return [path for path in paths if os.path.dirname(path) not in trusted]

    def _expected(self, name: str) -> str:
        return os.path.join(self._folder, *PurePosixPath(name).parts)

    @functools.cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        paths = collections.defaultdict(list)
        for path in list_files(self._root):
            paths[os.path.basename(path)].append(path)
        return paths


def _is_subfolder(folder: str) -> bool:
    """False for no folder, and for an absolute path or a URL, which is another machine's."""
    return bool(folder.strip("./")) and not folder.startswith("/") and ":" not in folder
