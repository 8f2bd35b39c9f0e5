"""Ultralytics' detectors: v5, v8 and later, and end-to-end exports, with masks or keypoints."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from litemirror.tasks.answers import Answer, Detection, Keypoint, label_of
from litemirror.tasks.decoders import geometry
from litemirror.tasks.decoders.base import Decoder, Family, Item, Settings, check_labels
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.masks import instance_mask
from litemirror.tasks.settings import choice, count, flag, label_list, number, setting, share

if TYPE_CHECKING:
    from numpy.typing import NDArray

_PREPARATION = {"resize": "pad", "pad_color": 114, "antialias": False, "mean": 0, "std": 255}
_TASKS = ("detect", "segment", "pose")
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
"""Of the standard models, and of those for large and for small objects."""

_LEADING_VALUES = {"v8": 4, "v5": 5, "end_to_end": 6}
"""The values of a candidate before its class scores: the box, and what the variant adds."""

_END_TO_END_ROWS = 300
_BODY_VALUES = 17 * 3
_LARGEST_SHARE = 8
"""Boxes may reach beyond the picture, but not by this many times its size."""


@attrs.frozen(kw_only=True)
class YoloDecoder(Decoder):
    """A candidate has a box, then its scores, then its keypoints or its weights for the masks.

    ``variant`` is "v8" (centre and size, class scores), "v5" (with objectness after the box) or
    "end_to_end" (corners, score and class, with no suppression left to do).
    """

    kind: ClassVar[str] = "yolo"
    expects: ClassVar[str] = (
        "a photo in, and 1 x (4 + classes) x N, 1 x N x (5 + classes) or 1 x 300 x 6 out, with "
        "more values for keypoints or masks"
    )

    variant: str = choice("v8", "v5", "end_to_end")
    candidates_last: bool = flag(True)
    units: str = choice("shares", "pixels")
    min_score: float = number(0.25)
    max_overlap: float = share(0.7)
    max_results: int = count(300, least=1)
    keypoints: int = count(0)
    keypoint_size: int = setting(3, "2 or 3", lambda size: type(size) is int and size in (2, 3))
    keypoint_units: str = choice("shares", "pixels")
    prototypes_output: int | None = count(None)
    prototypes_first: bool = flag(False)
    labels: tuple[str, ...] = label_list()

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        if not model.image or not model.of_rank(3):
            return False
        if model.description:
            return model.description.task in _TASKS
        if len(model.of_rank(3)) != 1 or len(model.answers) - len(model.of_rank(4)) != 1:
            return False
        return _layout_by_shape(model, model.of_rank(3)[0]) is not None

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        output = cls.choose_output(model, settings, model.of_rank(3) if model.image else ())
        values = cls._fit_layout(model, settings, output)
        variant = settings.values["variant"]
        values -= _LEADING_VALUES[variant] + cls._fit_masks(model, settings)
        values -= _fit_keypoints(model, settings, values)
        if values != 0 if variant == "end_to_end" else values < 1:
            raise cls.misfit(model, f"as {variant} that leaves {values} values for the classes")
        settings.labels(model.packed_labels(output), values or None)
        _fit_units(model, settings, output)

    @classmethod
    def _fit_layout(cls, model: Evidence, settings: Settings, output: int) -> int:
        """Set the variant and the order of the axes. Returns how many values a candidate has."""
        _, rows, columns = model.shapes[output]
        layout = _layout_by_shape(model, output)
        if layout is None and "variant" not in settings.values:
            if min(rows, columns) < 5:
                raise cls.misfit(model)
            variant = "v8" if rows < columns else "end_to_end" if columns == 6 else "v5"
            message = f"the number of candidates fits no known YOLO; assumed the variant {variant}."
            settings.guess("variant", variant, f"{message} Set it to v8, v5 or end_to_end.")
        variant = settings.default("variant", layout and layout[0])
        if not model.description:
            settings.guess_kind(f"YOLO's candidates ({variant}), of a photo padded with grey")
        is_last = settings.default("candidates_last", layout[1] if layout else variant == "v8")
        return rows if is_last else columns

    @classmethod
    def _fit_masks(cls, model: Evidence, settings: Settings) -> int:
        """Returns how many weights a candidate has, one for each prototype."""
        grids = model.of_rank(4)
        if settings.default("prototypes_output", grids[0] if len(grids) == 1 else None) is None:
            return 0
        shape = model.shapes[cls.choose_output(model, settings, grids, "prototypes_output")]
        width, height = model.image_size
        quarter = (height // 4, width // 4)
        is_first = shape[2:] == quarter if shape[1] != shape[3] else model.channels_first
        return shape[1] if settings.default("prototypes_first", is_first) else shape[3]

    def family(self, model: Evidence) -> Family | None:
        return Family("YOLO", _PREPARATION, model.description is not None)

    def decode(self, item: Item) -> Answer:
        table = item.outputs[self.output]
        table = table.T if self.candidates_last else table
        prototypes = self._prototypes(item)
        weights_start = table.shape[1] - (0 if prototypes is None else prototypes.shape[2])
        keypoints_start = weights_start - self.keypoints * self.keypoint_size

        rows, classes, scores = self._candidates(table[:, :keypoints_start])
        boxes = table[rows, :4].astype(float)
        boxes *= np.tile(geometry.pixels_per_unit(self.units, item.placement), 2)
        if self.variant == "end_to_end":
            kept = list(range(min(len(rows), self.max_results)))
        else:
            boxes = geometry.corners_of(boxes)
            kept = geometry.suppress(boxes, classes, self.max_overlap, self.max_results)
        check_labels(self.labels, int(classes[kept].max(initial=0)))

        detections = []
        for at, box in zip(kept, geometry.photo_boxes(boxes[kept], item.placement), strict=True):
            row, index = table[rows[at]], int(classes[at])
            keypoints = self._keypoints(row[keypoints_start:weights_start], item)
            make_mask = None
            if prototypes is not None:
                weights = row[weights_start:]
                make_mask = functools.partial(
                    instance_mask, prototypes, weights, box, item.placement
                )
            label = label_of(index, self.labels)
            detections.append(Detection(index, label, float(scores[at]), box, keypoints, make_mask))
        return Answer(detections=tuple(detections))

    def _candidates(self, table: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The rows that score over the least, best first, with their classes and scores."""
        class_scores = table[:, _LEADING_VALUES[self.variant] :]
        first_factor = class_scores.max(axis=1) if self.variant == "v8" else table[:, 4]
        rows = np.flatnonzero(first_factor.astype(float) > self.min_score)
        scores = first_factor[rows].astype(float)
        if self.variant == "end_to_end":
            classes = np.rint(np.nan_to_num(table[rows, 5])).astype(int)
        else:
            classes = class_scores[rows].argmax(axis=1)
        if self.variant == "v5":
            scores *= class_scores[rows, classes]
        order = geometry.best_first(scores, classes)
        is_kept = (scores > self.min_score) & np.isfinite(table[rows, :4]).all(axis=1)
        order = order[is_kept[order]]
        return rows[order], classes[order], scores[order]

    def _prototypes(self, item: Item) -> NDArray[Any] | None:
        if self.prototypes_output is None:
            return None
        prototypes = item.outputs[self.prototypes_output]
        return np.moveaxis(prototypes, 0, -1) if self.prototypes_first else prototypes

    def _keypoints(self, values: NDArray[Any], item: Item) -> tuple[Keypoint, ...] | None:
        if not self.keypoints:
            return None
        rows = values.reshape(self.keypoints, self.keypoint_size).astype(float)
        points = rows[:, :2] * geometry.pixels_per_unit(self.keypoint_units, item.placement)
        scores = rows[:, 2] if self.keypoint_size == 3 else None
        return geometry.photo_keypoints(points, item.placement, scores=scores)


def _layout_by_shape(model: Evidence, output: int) -> tuple[str, bool] | None:
    """The variant, and whether the candidates lie along the last axis, by their number."""
    _, rows, columns = model.shapes[output]
    width, height = model.image_size
    for strides in _STRIDES:
        cells = sum(math.ceil(width / stride) * math.ceil(height / stride) for stride in strides)
        for variant, candidates in ("v8", cells), ("v5", 3 * cells):
            if candidates in (rows, columns) and min(rows, columns) > 4:
                return variant, candidates == columns
    has_extras = columns in (6 + 32, 6 + _BODY_VALUES)
    if model.description and not (model.of_rank(4) or model.description.keypoints):
        return ("end_to_end", False) if columns == 6 else None
    is_usual = rows == _END_TO_END_ROWS and (columns == 6 or has_extras)
    return ("end_to_end", False) if is_usual or (model.description and rows > columns) else None


def _fit_keypoints(model: Evidence, settings: Settings, values: int) -> int:
    """Returns how many of the ``values`` that a candidate has left are its keypoints."""
    if model.description:
        settings.default("keypoints", model.description.keypoints)
        settings.default("keypoint_size", model.description.keypoint_size)
    is_end_to_end = settings.values["variant"] == "end_to_end"
    if is_end_to_end:
        settings.default("keypoints", max(values, 0) // 3)
    elif values == 1 + _BODY_VALUES != len(settings.values.get("labels", ())):
        message = (
            "a candidate has room for one class with 17 keypoints, or for 52 classes; assumed the "
            "keypoints. Set keypoints to 0 for the classes."
        )
        settings.guess("keypoints", 17, message)
    return int(settings.default("keypoints", 0) * settings.default("keypoint_size", 3))


def _fit_units(model: Evidence, settings: Settings, output: int) -> None:
    """Exports differ in their units, so the size of a trial run's coordinates decides."""
    values = settings.values
    is_tflite = model.graph.model.format == "tflite"
    is_end_to_end = values["variant"] == "end_to_end"
    usual = "shares" if is_tflite and not (is_end_to_end and model.channels_first) else "pixels"
    if model.description and not values["keypoints"]:
        settings.default("units", usual)
    keypoint_values = values["keypoints"] * values["keypoint_size"]
    columns = {"units": slice(4)}
    if keypoint_values and values["prototypes_output"] is None:
        columns["keypoint_units"] = slice(-keypoint_values, None)
    for key, part in columns.items():
        if key not in values and model.trial:
            table = model.trial[output][0]
            largest = np.abs((table.T if values["candidates_last"] else table)[:, part]).max()
            if largest > 0:  # An export that suppresses gives zeros for a blank photo.
                values[key] = "pixels" if largest > _LARGEST_SHARE else "shares"
    settings.default("keypoint_units", settings.default("units", usual))
