"""Reading a COCO annotation file as labelling tools save it, and finding its images."""

import collections
import functools
import json
import math
import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import attrs

from litemirror.inputs.folders import list_files, read_file
from litemirror_signatures.errors import FileError

MAX_COCO_BYTES = 1 << 30

_MALFORMED = KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError


@attrs.frozen
class TrueBox:
    """``bbox`` is x, y, width and height. A crowd stands for many things that need not be found."""

    category: str
    bbox: tuple[float, ...]
    is_crowd: bool


@attrs.frozen
class CocoImage:
    """``size`` is the width and height that the file states, if it does."""

    path: str
    size: tuple[int, int] | None
    boxes: tuple[TrueBox, ...]


def read_coco(path: str, image_folder: str | None) -> list[CocoImage]:
    """The images with their boxes. They are sought in ``image_folder``, or else near the file."""
    content = read_file(path, MAX_COCO_BYTES)
    try:
        images = _parse(json.loads(content))
    except _MALFORMED as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else error
        raise FileError(f"cannot read {path!r} as COCO annotations: {cause}", path=path) from None
    finder = _ImageFinder(path, image_folder)
    return [attrs.evolve(image, path=finder.find(image.path)) for image in images]


def _parse(data: object) -> list[CocoImage]:
    if not isinstance(data, dict):
        raise ValueError('it is no object with "images", "annotations" and "categories"')
    images = _by_id(data["images"], "image")
    boxes = _boxes_by_image(data["annotations"], images, _by_id(data["categories"], "category"))
    return [
        CocoImage(str(image["file_name"]), _size(image), tuple(boxes[key]))
        for key, image in images.items()
    ]


def _by_id(entries: Sequence[Mapping[str, Any]], what: str) -> dict[str, Mapping[str, Any]]:
    """Ids are compared as text, since some tools write 7 in one place and "7" in another."""
    found: dict[str, Mapping[str, Any]] = {}
    for entry in entries:
        if found.setdefault(str(entry["id"]), entry) != entry:
            raise ValueError(f"more than one {what} has the id {entry['id']!r}")
    return found


def _boxes_by_image(
    annotations: Sequence[Mapping[str, Any]],
    images: Mapping[str, Any],
    categories: Mapping[str, Any],
) -> dict[str, list[TrueBox]]:
    """Annotations of images that are not listed are left out, as in a file cut to a subset."""
    boxes = collections.defaultdict(list)
    for annotation in annotations:
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if image not in images:
            continue
        if category not in categories:
            raise ValueError(f"an annotation has the category id {category}, which is not listed")
        bbox = tuple(map(float, annotation["bbox"]))
        if len(bbox) != 4 or not all(map(math.isfinite, bbox)) or min(bbox[2:]) < 0:
            raise ValueError(f"image {image} has the bbox {bbox}, not x, y, width and height")
        is_crowd = bool(int(annotation.get("iscrowd") or 0))
        boxes[image].append(TrueBox(str(categories[category]["name"]), bbox, is_crowd))
    return boxes


def _size(image: Mapping[str, Any]) -> tuple[int, int] | None:
    width, height = (int(float(image.get(key) or 0)) for key in ("width", "height"))
    return (width, height) if width and height else None


class _ImageFinder:
    """Finds a ``file_name``, which may be bare or a path on the machine that did the labelling."""

    def __init__(self, annotations: str, image_folder: str | None) -> None:
        self._annotations = annotations
        self._folder = image_folder or os.path.dirname(annotations)
        self._root = self._folder or os.curdir
        if not image_folder and Path(self._root).resolve().name.lower() == "annotations":
            self._root = os.path.normpath(os.path.join(self._root, os.pardir))  # As in COCO itself.

    @functools.cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        paths = collections.defaultdict(list)
        for path in list_files(self._root):
            paths[os.path.basename(path)].append(path)
        return paths

    def find(self, file_name: str) -> str:
        """The image's path. For one that is nowhere, the path at which it was expected."""
        wanted = PurePosixPath(file_name.replace("\\", "/"))
        expected = os.path.join(self._folder, *wanted.parts)
        if os.path.isfile(expected):
            return expected
        likeness = {path: self._likeness(path, wanted) for path in self._paths_by_name[wanted.name]}
        best = [path for path in likeness if likeness[path] == max(likeness.values())]
        if len(best) > 1:
            raise FileError(
                f"the image {file_name!r} of {self._annotations!r} could be {best[0]!r} or "
                f"{best[1]!r}; set images to its folder",
                path=self._annotations,
                arguments=("images",),
            )
        return best[0] if best else expected

    def _likeness(self, path: str, wanted: PurePosixPath) -> tuple[int, bool]:
        """How many of the wanted folders it is in, and whether the annotations name its folder.

        COCO's own "instances_val2017.json" is for the images in "val2017".
        """
        found = Path(path)
        shared = sum(map(operator.eq, reversed(found.parts), reversed(wanted.parts)))
        return shared, found.parent.name in Path(self._annotations).stem
