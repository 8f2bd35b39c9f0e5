"""A detector that ends in the standard post-process, as SSD and EfficientDet-Lite do."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from litemirror.tasks.answers import Answer, Detection, label_of
from litemirror.tasks.decoders.base import Decoder, Family, Item, Settings, check_labels
from litemirror.tasks.decoders.geometry import best_first, photo_boxes, pixels_per_unit
from litemirror.tasks.decoders.scores import Calibration, as_calibration, declared_calibration
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.settings import (
    choice,
    count,
    is_count,
    is_list,
    label_list,
    number,
    setting,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ROLES = ("output", "classes_output", "scores_output", "count_output")

_OBJECT_DETECTION_API = Family("TensorFlow's detectors", {"mean": 127.5, "std": 127.5})


def _is_order(value: Any) -> bool:
    return is_list(value, is_count) and sorted(value) == [0, 1, 2, 3]


@attrs.frozen(kw_only=True)
class BoxesDecoder(Decoder):
    """``output`` has the boxes. ``box_order`` gives the places of left, top, right and bottom."""

    kind: ClassVar[str] = "boxes"
    expects: ClassVar[str] = "four outputs: boxes 1 x N x 4, classes and scores 1 x N, and a count"

    classes_output: int = count(1)
    scores_output: int = count(2)
    count_output: int = count(3)
    box_order: tuple[int, ...] = setting((1, 0, 3, 2), "0, 1, 2 and 3 in some order", _is_order)
    units: str = choice("shares", "pixels")
    min_score: float = number(0.0)
    calibration: Calibration | None = attrs.field(default=None, converter=as_calibration)
    labels: tuple[str, ...] = label_list()

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        return bool(
            _operator_roles(model) or (model.image and _roles_by_shape(model, model.answers))
        )

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        roles = _operator_roles(model)
        detector = model.graph.model.declaration.detector if roles else None
        roles = roles or cls._fit_without_operator(model, settings)
        if any(settings.default(key, at) != at for key, at in zip(_ROLES, roles, strict=True)):
            raise cls.misfit(model, f"their positions are {', '.join(map(str, roles))}")
        _, classes, scores, _ = roles
        packed = model.packed_labels(classes) or model.packed_labels(scores)
        class_count = detector.class_count if detector else None
        if "labels" not in settings.values and len(packed) != (class_count or 0) + 1:
            class_count = None  # Exporters pack only as many labels as they have.
        settings.labels(packed, class_count, skips_background=True)
        metadata = model.graph.outputs[scores].metadata
        settings.default("min_score", metadata.score_threshold or 0.0)
        settings.default("calibration", declared_calibration(metadata))

    @classmethod
    def _fit_without_operator(cls, model: Evidence, settings: Settings) -> tuple[int, ...]:
        """The positions of the roles, where the post-process is made of other operators."""
        chosen = [settings.values.get(key) for key in _ROLES]
        outputs = model.answers if None in chosen else [at for at in model.answers if at in chosen]
        by_shape = _roles_by_shape(model, outputs)
        if not by_shape:
            raise cls.misfit(model)
        boxes, first, second, number = by_shape
        if declared := model.graph.outputs[boxes].metadata.bounding_box:
            if declared.type != "boundaries":
                raise cls.misfit(model, f"its boxes are of type {declared.type}, not boundaries")
            settings.default("box_order", declared.index)
            settings.default("units", "pixels" if declared.coordinate_type == "pixel" else "shares")
        else:
            settings.guess_kind("boxes of top, left, bottom and right, as shares of the input")
        if "scores_output" in settings.values:
            scores_are_first = settings.values["scores_output"] == first
        elif "classes_output" in settings.values:
            scores_are_first = settings.values["classes_output"] == second
        else:
            scores_are_first = _scores_are_first(model, settings, boxes, first, second)
        return (boxes, second, first, number) if scores_are_first else by_shape

    def family(self, model: Evidence) -> Family | None:
        return _OBJECT_DETECTION_API

    def cleared(self, outputs: Sequence[NDArray[Any]]) -> Sequence[NDArray[Any]]:
        """The post-process leaves whatever was in memory in the rows beyond its count."""
        counts = outputs[self.count_output].reshape(-1, 1)
        if counts.dtype.kind != "f":  # Quantized, so another operator has written every row.
            return outputs
        arrays = list(outputs)
        for position in self.output, self.classes_output, self.scores_output:
            is_unwritten = np.arange(arrays[position].shape[1]) >= counts
            arrays[position] = arrays[position].copy()
            arrays[position][is_unwritten] = 0
        return arrays

    def decode(self, item: Item) -> Answer:
        claimed = np.nan_to_num(item.outputs[self.count_output].max(initial=0))
        boxes = item.outputs[self.output].reshape(-1, 4)
        found = int(min(claimed, len(boxes)))
        boxes = boxes[:found, self.box_order].astype(float)
        classes = np.nan_to_num(item.outputs[self.classes_output].ravel()[:found]).astype(int)
        scores = item.outputs[self.scores_output].ravel()[:found].astype(float)
        if self.calibration:
            scores = self.calibration.apply(classes, scores)

        order = best_first(scores, classes)
        order = order[(scores[order] > self.min_score) & np.isfinite(boxes[order]).all(axis=1)]
        check_labels(self.labels, int(classes[order].max(initial=0)))
        pixels = boxes[order] * np.tile(pixels_per_unit(self.units, item.placement), 2)
        rows = classes[order].tolist(), scores[order].tolist(), photo_boxes(pixels, item.placement)
        return Answer(
            detections=tuple(
                Detection(index, label_of(index, self.labels), score, box)
                for index, score, box in zip(*rows, strict=True)
            )
        )


def _operator_roles(model: Evidence) -> tuple[int, ...]:
    """The post-process operator's own outputs tell which is which."""
    detector = model.graph.model.declaration.detector if model.graph.graph_index == 0 else None
    positions = [output.position for output in model.graph.outputs]
    if not detector or not set(detector.positions) <= set(positions):
        return ()
    return tuple(map(positions.index, detector.positions))


def _roles_by_shape(model: Evidence, outputs: Sequence[int]) -> tuple[int, ...]:
    """The boxes, the two outputs with a value for each box, and the count."""
    if len(outputs) != 4:
        return ()
    boxes = [output for output in outputs if model.shapes[output][2:] == (4,)]
    if len(boxes) != 1:
        return ()
    shape = model.shapes[boxes[0]][:2]
    rows = [output for output in outputs if model.shapes[output] == shape]
    counts = [output for output in outputs if output not in boxes + rows]
    if len(rows) == 3:  # With one box, the count has the shape of the others.
        counts = [rows.pop()]
    is_fitting = len(rows) == 2 and math.prod(model.shapes[counts[0]]) == shape[0]
    return (*boxes, *rows, *counts) if is_fitting else ()


def _scores_are_first(
    model: Evidence, settings: Settings, boxes: int, first: int, second: int
) -> bool:
    """Which of two outputs of one shape has the scores: by type, name, values, or else order."""
    if model.is_real(first) != model.is_real(second):
        return model.is_real(first)
    outputs = [model.graph.outputs[output] for output in (first, second)]
    named = ["score" in (output.metadata.name or output.name).lower() for output in outputs]
    if named[0] != named[1]:
        return named[0]
    if model.trial:
        has_fractions = [bool(np.any(model.trial[output] % 1)) for output in (first, second)]
        if has_fractions[0] != has_fractions[1]:
            return has_fractions[0]
    scores = first if first < boxes else second  # The orders of TensorFlow 2 and 1.
    message = f"assumed that output {scores} has the scores. Set scores_output if the other does."
    return bool(settings.guess("scores_output", scores, message) == first)
