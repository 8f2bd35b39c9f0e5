"""Reading a COCO annotation file as labelling tools save it."""

import collections
import contextlib
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from litemirror.inputs.files.folders import read_file
from litemirror.measuring.evaluation.box_sets import BoxImage, BoxSet, TrueBox
from litemirror.measuring.evaluation.class_names import listed
from litemirror.measuring.evaluation.coco_images import ImageFinder
from litemirror_signatures.errors import FileError

MAX_COCO_BYTES = 1 << 30

_MALFORMED = KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError
_ANNOTATION_KEYS = ("image_id", "category_id", "bbox", "iscrowd")
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)(\.0+)?")

_Id = int | str


def read_coco(path: str, image_folder: str | None) -> BoxSet:
    """The images are sought in ``image_folder``, or else near the file.

    They are in the order of their ids, by which pycocotools breaks ties in score.
    """
    content = read_file(path, MAX_COCO_BYTES)
    try:
        coco = _parse(json.loads(content, object_hook=_without_outlines))
    except _MALFORMED as error:
        causes: dict[type, str] = {
            KeyError: f"the key {error} is missing",
            json.JSONDecodeError: f"it is not valid JSON. {error}",
        }
        cause = causes.get(type(error), error)
        raise FileError(f"cannot read {path!r} as COCO annotations: {cause}", path=path) from None
    finder = ImageFinder(path, image_folder)
    paths = finder.find([image.path for image in coco.images])
    images = [attrs.evolve(image, path=at) for image, at in zip(coco.images, paths, strict=True)]
    sources = (image_folder,) if image_folder else ()
    if not finder.guessed:
        return BoxSet(images, coco.notes, sources=sources)
    note = (
        f"{len(finder.guessed)} image(s) were found by their names alone, and assumed to be the "
        f"annotated ones: {listed(finder.guessed, 3)}. If they are not, set images to their folder"
    )
    return BoxSet(images, (*coco.notes, note), sources=sources)


def _without_outlines(entry: dict[str, Any]) -> dict[str, Any]:
    """Polygons and keypoints are most of a file, so each annotation loses them as it is parsed."""
    if "image_id" not in entry or "bbox" not in entry:
        return entry
    return {key: entry[key] for key in _ANNOTATION_KEYS if key in entry}


def _parse(data: object) -> BoxSet:
    if not isinstance(data, dict):
        raise ValueError('it is no object with "images", "annotations" and "categories"')
    entries = _by_id(data["images"], "image")
    boxes = _boxes_by_image(data["annotations"], entries, _by_id(data["categories"], "category"))
    images = [
        BoxImage(str(entries[key]["file_name"]), _size(entries[key]), tuple(boxes[key]))
        for key in sorted(entries, key=_natural_order)
    ]
    return BoxSet(images, tuple(_notes(images, len(data["annotations"]))))


def _id(value: object) -> _Id:
    """Tools write 7 in one place, and "7" or 7.0 in another."""
    number = _WHOLE_NUMBER.fullmatch(str(value))
    return int(number[1]) if number else str(value)


def _natural_order(key: _Id) -> list[_Id]:
    """Numbers count by their value, also within a text: "p9" comes before "p10"."""
    if isinstance(key, int):
        return ["", key]
    parts = re.split(r"([0-9]{1,20})", key)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _by_id(entries: Sequence[Mapping[str, Any]], what: str) -> dict[_Id, Mapping[str, Any]]:
    found: dict[_Id, Mapping[str, Any]] = {}
    for entry in entries:
        if found.setdefault(_id(entry["id"]), entry) != entry:
            raise ValueError(f"more than one {what} has the id {entry['id']!r}")
    return found


def _boxes_by_image(
    annotations: Sequence[Mapping[str, Any]],
    images: Mapping[_Id, Any],
    categories: Mapping[_Id, Any],
) -> dict[_Id, list[TrueBox]]:
    """Annotations of images that are not listed are left out, as in a file cut to a subset."""
    boxes = collections.defaultdict(list)
    for annotation in annotations:
        image, category = _id(annotation["image_id"]), _id(annotation["category_id"])
        if image not in images:
            continue
        if category not in categories:
            raise ValueError(f"an annotation has the category id {category}, which is not listed")
        bbox = _bbox(annotation["bbox"], image)
        is_crowd = bool(int(annotation.get("iscrowd") or 0))
        boxes[image].append(TrueBox(str(categories[category]["name"]), bbox, is_crowd))
    return boxes


def _bbox(values: Any, image: _Id) -> tuple[float, ...]:
    with contextlib.suppress(TypeError, ValueError):
        bbox = tuple(map(float, values))
        if len(bbox) == 4 and all(map(math.isfinite, bbox)) and min(bbox[2:]) >= 0:
            return bbox
    raise ValueError(f"image {image} has the bbox {values!r:.100}, not x, y, width and height")


def _size(image: Mapping[str, Any]) -> tuple[int, int] | None:
    width, height = (int(float(image.get(key) or 0)) for key in ("width", "height"))
    return (width, height) if width and height else None


def _notes(images: Sequence[BoxImage], annotation_count: int) -> Iterator[str]:
    boxes = [box.bbox for image in images for box in image.boxes]
    if unlisted := annotation_count - len(boxes):
        yield f"{unlisted} annotation(s) have an image_id that is not listed, and are left out"
    if boxes and max(map(max, boxes)) < 2:  # Rounding takes some a little over 1.
        yield (
            "every box lies in the first pixels of its image, so the coordinates are probably "
            "normalized, and the mAP means nothing. COCO's are in pixels: multiply them by the "
            "image's width and height"
        )
