"""Reading a data.yaml and its label files, as Ultralytics, Roboflow and CVAT export them."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from litemirror.inputs.files.labels import MAX_LABELS, labels_in
from litemirror.inputs.files.yaml_files import read_yaml
from litemirror.measuring.evaluation.box_sets import BoxImage, BoxSet, TrueBox
from litemirror.measuring.evaluation.class_names import listed
from litemirror.measuring.evaluation.yolo_images import (
    images_at,
    label_file,
    label_files_of,
    locate,
    root_of,
)
from litemirror.measuring.evaluation.yolo_rows import Row, RowFormat, read_label_rows
from litemirror.measuring.running import Failure
from litemirror_signatures.errors import FileError

_VALIDATION = ("val", "validation", "valid")
_SPLITS = (*_VALIDATION, "test", "train")
_NOT_SPLITS = ("path", "names", "download", "kpt_shape", "flip_idx")
_NULLS = ("", "~", "null", "Null", "NULL")
_IMAGES_ADVICE = "set images to the folder or the list to score"


def read_yolo(path: str, image_folder: str | None, labels: Sequence[str]) -> BoxSet:
    """The validation images, or those in ``image_folder``. ``labels`` serve if it has no names."""
    try:
        data = _fields(read_yaml(path, as_texts=True))
        classes = _classes(data, labels)
        root = Path(path).parent if image_folder else root_of(path, str(data.get("path") or ""))
        places, notes = ([Path(image_folder)], []) if image_folder else _split(data, root, path)
        paths = list(dict.fromkeys(image for place in places for image in _images(place, root)))
        files = {image: label_file(image) for image in paths}
        images, failed = _labelled(files, data, classes)
    except FileError:
        raise
    except (ValueError, TypeError) as error:
        raise FileError(f"cannot read {path!r} as a data set: {error}", path=path) from None

    if not any(files[image.path] for image in images):
        lack = f'{paths[0]!r} has no .txt file of its name beside it, or under "labels"'
        cause = failed[0].error if failed else lack
        raise FileError(f"{path!r} has no usable labels. {cause}", path=path)
    return BoxSet(
        images,
        (*notes, *_notes(files, places)),
        is_yolo=True,
        classes=classes,
        sources=tuple(map(str, places)),
        failed=tuple(failed),
    )


def _fields(document: Any) -> dict[str, Any]:
    """Keys are in lower case, since CVAT writes "Validation". A null is None."""
    if not isinstance(document, dict):
        raise ValueError('it has no keys such as "val" and "names"')
    fields = {key.lower(): None if value in _NULLS else value for key, value in document.items()}
    if len(fields) < len(document):
        raise ValueError("two of its keys differ only in their letter case")
    return fields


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


def _split(data: Mapping[str, Any], root: Path, path: str) -> tuple[list[Path], list[str]]:
    """The folders and lists to score, and a note if they are not those for validation."""
    splits = {key: _entries(data[key]) for key in _SPLITS if key in data}
    key = next((key for key in _VALIDATION if key in splits), None) or _only_split(data, root, path)
    entries = _entries(data[key])
    if not entries:
        raise _no_images(path, f'its key "{key}" names nothing')
    found = locate([*entries, *(entry for others in splits.values() for entry in others)], root)
    if "roboflow" in data:  # Its "../valid" lies beside the file, whatever lies one level up.
        beside = {entry: root / entry[3:] for entry in entries if entry.startswith("../")}
        found |= {entry: place for entry, place in beside.items() if os.path.exists(place)}
    if missing := [entry for entry in entries if entry not in found]:
        raise _no_images(path, f'its "{key}" has {listed(missing)}, which is not in {str(root)!r}')
    notes = [] if key in _VALIDATION else [f"there is no validation split; scored {key!r}"]
    return [found[entry] for entry in entries], notes


def _only_split(data: Mapping[str, Any], root: Path, path: str) -> str:
    """Any key that names a file or a folder is a split, and so perhaps a mistyped "val"."""
    filled = [key for key in data if data[key] and key not in _NOT_SPLITS]
    keys = [key for key in filled if key in _SPLITS or _names_a_place(data[key], root)]
    if len(keys) != 1:
        others = f", but {listed(keys)}" if keys else ""
        raise _no_images(path, f'it has no key "val"{others}')
    return keys[0]


def _names_a_place(value: Any, root: Path) -> bool:
    return not isinstance(value, dict) and bool(locate(_entries(value), root))


def _entries(value: Any) -> list[str]:
    return [str(entry) for entry in (value if isinstance(value, list) else [value]) if entry]


def _no_images(path: str, cause: str) -> FileError:
    message = f"found no images for {path!r}: {cause}. Correct that, or {_IMAGES_ADVICE}"
    return FileError(message, path=path, arguments=("images",))


def _images(place: Path, root: Path) -> list[str]:
    if paths := images_at(place, root):
        return paths
    raise ValueError(f"{str(place)!r} has no images")


def _labelled(
    files: Mapping[str, Path | None], data: Mapping[str, Any], classes: Sequence[str]
) -> tuple[list[BoxImage], list[Failure]]:
    """The images with their boxes, and those whose label files cannot be used."""
    rows, faults = {}, {}
    for image, file in files.items():
        try:
            rows[image] = read_label_rows(file) if file else []
        except ValueError as error:
            faults[image] = error
    row_format = RowFormat.of(
        [row for own in rows.values() for row in own],
        keypoint_values=math.prod(map(int, data.get("kpt_shape") or [0])),
        has_polygons=data.get("task") in ("segment", "obb"),
    )
    images = []
    for image, own in rows.items():
        try:
            boxes = tuple(TrueBox(_category(row, classes), row_format.bbox(row)) for row in own)
            images.append(BoxImage(image, None, boxes))
        except ValueError as error:
            faults[image] = error
    return images, [Failure(at, f"{str(files[at])!r}: {fault}") for at, fault in faults.items()]


def _category(row: Row, classes: Sequence[str]) -> str:
    index = row[0]
    if not (index.is_integer() and 0 <= index < len(classes)):
        raise ValueError(f"class {index:g} is not among the {len(classes)} that are named")
    return classes[int(index)]


def _notes(files: Mapping[str, Path | None], places: Sequence[Path]) -> Iterator[str]:
    if unlabelled := [image for image, file in files.items() if not file]:
        yield (
            f"{len(unlabelled)} image(s) have no label file, and count as showing nothing: "
            f"{listed(unlabelled, 3)}"
        )
    used = set(files.values())
    if unused := [str(file) for at in places for file in label_files_of(at) if file not in used]:
        yield f"{len(unused)} label file(s) have no image, and are left out: {listed(unused, 3)}"
