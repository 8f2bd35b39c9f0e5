"""The description that Ultralytics' exporter packs into a model. It is parsed, never run."""

from __future__ import annotations

import ast
import json
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import ModelLoadError

MAX_DESCRIPTION_BYTES = 1 << 20
"""Twenty thousand class names take about half of it."""

_JSON_FILE, _LITERAL_FILE = "metadata.json", "temp_meta.txt"
DESCRIPTION_FILES = (_JSON_FILE, _LITERAL_FILE)
"""The exporter's TFLite metadata calls these labels files."""


@attrs.frozen
class Description:
    """``task`` is such as "detect" or "pose". A keypoint has ``keypoint_size`` values.

    An export ``is_end_to_end`` if its head needs no NMS, or if it has NMS built in.
    """

    task: str
    labels: tuple[str, ...]
    keypoints: int
    keypoint_size: int
    is_end_to_end: bool
    is_rt_detr: bool
    size: tuple[int, ...] | None
    """The input's width and height, if it says them in numbers."""


def read_description(model: Declaration) -> Description | None:
    """None for a model that has no such description."""
    return parse_description(lambda: _fields(model), "the model's packed description")


def parse_description(read_fields: Callable[[], Any], what: str) -> Description | None:
    try:
        fields = read_fields()
        if not isinstance(fields, Mapping) or not {"task", "names"} <= fields.keys():
            return None
        names = fields["names"]
        if isinstance(names, Mapping):
            by_index = {int(index): name for index, name in names.items()}
            names = [by_index[index] for index in range(len(by_index))]
        keypoints, keypoint_size = fields.get("kpt_shape") or (0, 3)
        has_nms = "'nms': True" in str(fields.get("args"))  # As text, it may be no literal.
        size = fields.get("imgsz")
        return Description(
            task=str(fields["task"]),
            labels=tuple(map(str, names)),
            keypoints=int(keypoints),
            keypoint_size=int(keypoint_size),
            is_end_to_end=has_nms or str(fields.get("end2end")) == "True",
            is_rt_detr="RTDETR" in str(fields.get("head")),
            size=tuple(size[::-1]) if isinstance(size, list) else None,
        )
    except (
        ArithmeticError,
        LookupError,
        MemoryError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        reason = f"it has no name for class {error}" if isinstance(error, KeyError) else error
        raise ModelLoadError(f"cannot read {what}: {reason}") from None


def _fields(model: Declaration) -> Any:
    if {"task", "names"} <= model.properties.keys():  # ONNX has each field as text.
        literals = model.properties.keys() & {"names", "kpt_shape"}
        parsed = {key: ast.literal_eval(_limited(model.properties[key])) for key in literals}
        return {**model.properties, **parsed}
    for name, parse in (_JSON_FILE, json.loads), (_LITERAL_FILE, ast.literal_eval):
        if name in model.packed_file_names:
            text = model.read_packed_file(name).decode("utf-8-sig", "replace")
            if "names" in text and "task" in text:  # Other tools pack a metadata.json too.
                return parse(_limited(text))
    return None


def _limited(text: str) -> str:
    if len(text) > MAX_DESCRIPTION_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_DESCRIPTION_BYTES} bytes")
    return text
