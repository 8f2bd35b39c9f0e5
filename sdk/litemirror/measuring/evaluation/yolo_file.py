"""Reading a data.yaml and its label files, as Ultralytics and Roboflow export them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from litemirror.inputs.files.folders import read_file
from litemirror.inputs.files.labels import MAX_LABELS, labels_in
from litemirror.inputs.files.yaml_files import read_yaml
from litemirror.measuring.evaluation.box_sets import BoxImage, BoxSet, TrueBox
from litemirror.measuring.evaluation.class_names import listed
from litemirror.measuring.evaluation.yolo_images import images_at, label_file, locate, roots_of
from litemirror_signatures.errors import FileError

_SPLITS = ("val", "validation", "valid", "test", "train")
"""The first that has its images is scored."""
_MAX_LABEL_BYTES = 16 << 20
_FARTHEST = 1.5
"""A rotated box may reach a little beyond its photo. Larger coordinates are pixels."""


def read_yolo(path: str, image_folder: str | None, labels: Sequence[str]) -> BoxSet:
    """The validation images, or those in ``image_folder``. ``labels`` serve if it has no names."""
    try:
        data = read_yaml(path, as_texts=True)
        if not isinstance(data, dict):
            raise ValueError('it has no keys such as "val" and "names"')
        classes = _classes(data, labels)
        keypoint_values = math.prod(map(int, data.get("kpt_shape") or [0]))
        paths, notes = _split(data, path, image_folder)
    except FileError:
        raise
    except (ValueError, TypeError) as error:
        raise FileError(f"cannot read {path!r} as a data set: {error}", path=path) from None

    images, unlabelled, faults = [], [], []
    for image in paths:
        file = label_file(image)
        try:
            boxes = tuple(_boxes(file, classes, keypoint_values)) if file else ()
        except ValueError as error:
            faults.append(f"{str(file)!r}: {error}")
            continue
        images.append(BoxImage(image, None, boxes))
        if not file:
            unlabelled.append(image)
    if len(unlabelled) == len(images):
        lack = f'{paths[0]!r} has no .txt file of its name beside it, or under "labels"'
        raise FileError(f"{path!r} has no usable labels. {[*faults, lack][0]}", path=path)
    notes += _notes(unlabelled, faults)
    return BoxSet(images, tuple(notes), is_normalized=True, classes=classes)


def _classes(data: Mapping[str, Any], labels: Sequence[str]) -> tuple[str, ...]:
    if data.get("names"):
        names = labels_in(data["names"])
    elif any(labels):
        names = tuple(labels)
    else:
        names = ("",) * min(int(data.get("nc") or 0), MAX_LABELS)
    if not names:
        raise ValueError('it has neither "names" nor "nc"')
    return tuple(name or f"class {index}" for index, name in enumerate(names))


def _split(
    data: Mapping[str, Any], path: str, image_folder: str | None
) -> tuple[list[str], list[str]]:
    """The images' paths, and a note if they are not those for validation."""
    roots = roots_of(path, str(data.get("path") or ""))
    if image_folder:
        splits = {"val": [str(Path(image_folder).absolute())]}
    else:
        splits = {key: _entries(data[key]) for key in _SPLITS if data.get(key)}
    for key, entries in splits.items():
        places = [place for entry in entries if (place := locate(entry, roots))]
        if 0 < len(places) < len(entries):
            raise ValueError(f"only some of {listed(entries)} are found near it")
        paths = [image for place in places for image in images_at(place, roots)]
        if paths and key.startswith("val"):
            return paths, []
        if paths:
            return paths, [f"found no validation images, and scored those of {key!r}"]
    sought = listed([entry for entries in splits.values() for entry in entries]) or 'a key "val"'
    raise FileError(
        f"found no images for {path!r} by {sought}; set images to their folder",
        path=path,
        arguments=("images",),
    )


def _entries(value: Any) -> list[str]:
    return list(map(str, value if isinstance(value, list) else [value]))


def _boxes(file: Path, classes: Sequence[str], keypoint_values: int) -> Iterator[TrueBox]:
    """A row that is repeated counts once, as it does for Ultralytics."""
    lines = read_file(file, _MAX_LABEL_BYTES).decode("utf-8-sig").splitlines()
    rows = dict.fromkeys(tuple(map(float, line.split())) for line in lines if line.strip())
    for index, *values in rows:
        if not (index.is_integer() and 0 <= index < len(classes)):
            raise ValueError(f"class {index:g} is not among the {len(classes)} that are named")
        bbox = _bbox(values, keypoint_values)
        if not all(abs(value) <= _FARTHEST for value in bbox) or min(bbox[2:]) < 0:
            raise ValueError("its coordinates are not normalized, from 0 to 1")
        yield TrueBox(classes[int(index)], bbox)


def _bbox(values: Sequence[float], keypoint_values: int) -> tuple[float, ...]:
    """From a centre and a size, perhaps with a score or keypoints, or else around a polygon."""
    if len(values) in (4, 5, 4 + keypoint_values):
        x, y, width, height = values[:4]
        return x - width / 2, y - height / 2, width, height
    if len(values) < 6 or len(values) % 2:
        raise ValueError(f"a row of {len(values) + 1} numbers is neither a box nor a polygon")
    xs, ys = values[::2], values[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def _notes(unlabelled: Sequence[str], faults: Sequence[str]) -> Iterator[str]:
    if unlabelled:
        yield (
            f"{len(unlabelled)} image(s) have no label file, and count as showing nothing: "
            f"{listed(unlabelled, 3)}"
        )
    if faults:
        yield f"{len(faults)} image(s) are left out for their label files. The first is {faults[0]}"
