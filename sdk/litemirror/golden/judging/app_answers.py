"""Reading ``case0_answer.json``: what an app in any language has made of its outputs."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from litemirror.inputs.files.folders import read_file
from litemirror.tasks.answers.boxes import Box
from litemirror.tasks.answers.classes import Category
from litemirror.tasks.answers.detection import Detection
from litemirror.tasks.answers.keypoints import Keypoint
from litemirror_signatures.errors import FileError

MAX_ANSWER_BYTES = 16 << 20
MAX_DETECTIONS = 3000
"""The best so many are judged. An answer that has more has shown what is wrong with it."""


@attrs.frozen(eq=False, kw_only=True)
class AppAnswer:
    """The parts of a result that the app has written. ``results`` has each detection's own."""

    classes: tuple[Category, ...] | None = None
    detections: tuple[Detection, ...] | None = None
    results: Sequence["AppAnswer | None"] = ()
    keypoints: tuple[Keypoint, ...] | None = None
    coverage: tuple[Category, ...] | None = None
    embedding: Any = None
    values: Any = None
    text: str | None = None


def answer_file(case: int) -> str:
    return f"case{case}_answer.json"


def read_answer(path: Path, labels: Sequence[str], second_labels: Sequence[str]) -> AppAnswer:
    """An item with a label and no index is looked up among its stage's labels."""
    content = read_file(path, MAX_ANSWER_BYTES)
    try:
        return _answer(json.loads(content), labels, second_labels)
    except KeyError as error:
        cause = f"an item lacks {error}"
    except (ArithmeticError, RecursionError, TypeError, ValueError) as error:
        cause = str(error)
    raise FileError(f"cannot read the answer in {str(path)!r}: {cause}", path=str(path))


def _answer(data: object, labels: Sequence[str], second_labels: Sequence[str] = ()) -> AppAnswer:
    if not isinstance(data, Mapping):
        raise ValueError('it must be an object, such as {"detections": []}')
    parts: dict[str, Any] = {}
    if (items := _objects(data, "classes")) is not None:
        parts["classes"] = tuple(_category(item, labels, "score") for item in _best_first(items))
    if (items := _objects(data, "detections")) is not None:
        items = _best_first(items)[:MAX_DETECTIONS]
        parts["detections"] = tuple(_detection(item, labels) for item in items)
        results = (item.get("result") for item in items)
        parts["results"] = [_answer(own, second_labels) if own else None for own in results]
    if isinstance(mask := data.get("mask"), Mapping):
        shares = _objects(mask, "coverage") or ()
        parts["coverage"] = tuple(_category(item, labels, "share") for item in shares)
    for key in "embedding", "values":
        if data.get(key) is not None:
            parts[key] = np.array(data[key], np.float32).ravel()
    if data.get("text") is not None:
        parts["text"] = str(data["text"])
    return AppAnswer(keypoints=_keypoints(data), **parts)


def _objects(data: Mapping[str, Any], key: str) -> list[Mapping[str, Any]] | None:
    items = data.get(key)
    if items is None or (isinstance(items, list) and all(isinstance(i, Mapping) for i in items)):
        return items
    raise ValueError(f"{key} must be a list of objects")


def _best_first(items: list[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    return sorted(items, key=lambda item: -float(item["score"]))


def _category(item: Mapping[str, Any], labels: Sequence[str], score_key: str) -> Category:
    label = None if item.get("label") is None else str(item["label"])
    if item.get("index") is None and label in labels:
        index = labels.index(label)
    else:
        index = int(item["index"])
    return Category(index, label, float(item[score_key]), int(item.get("head") or 0))


def _detection(item: Mapping[str, Any], labels: Sequence[str]) -> Detection:
    found, sides = _category(item, labels, "score"), item["box"]
    if not isinstance(sides, Mapping):
        raise ValueError("a box must be an object with x, y, width and height")
    box = Box(*(float(sides[key]) for key in attrs.fields_dict(Box)))
    polygon = tuple((float(x), float(y)) for x, y in item.get("polygon") or ()) or None
    return Detection(found.index, found.label, found.score, box, _keypoints(item), polygon=polygon)


def _keypoints(data: Mapping[str, Any]) -> tuple[Keypoint, ...] | None:
    def optional(value: Any) -> float | None:
        return None if value is None else float(value)

    items = _objects(data, "keypoints")
    if items is None:
        return None
    return tuple(
        Keypoint(float(p["x"]), float(p["y"]), optional(p.get("z")), optional(p.get("score")))
        for p in items
    )
