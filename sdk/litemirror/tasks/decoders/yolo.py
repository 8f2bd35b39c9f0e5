"""Ultralytics' detectors: v5, v8 and later, and end-to-end exports, with masks or keypoints."""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._core.graph_info import GraphInfo
from litemirror._core.settings import BOOL, COUNT, FRACTION, one_of, setting, whole_number
from litemirror.tasks.answers.classes import label_of
from litemirror.tasks.answers.detections import Detection, Detections
from litemirror.tasks.answers.keypoints import Keypoint
from litemirror.tasks.answers.mask import instance_mask
from litemirror.tasks.decoders.base import (
    OUTPUT,
    UNITS,
    Decoder,
    Item,
    check_labels,
    labels_setting,
    min_score_setting,
)
from litemirror.tasks.decoders.geometry import (
    best_first,
    corners_of,
    photo_boxes,
    photo_keypoints,
    pixels_per_unit,
    suppress,
)

LEADING_VALUES = {"v8": 4, "v5": 5, "end_to_end": 6, "detr": 6}
"""The values of a candidate before its class scores: the box, and what the variant adds."""

SORTED_VARIANTS = ("end_to_end", "detr")
"""Their rows are the best detections, each with one score and its class. They need no NMS."""

_COARSEST_STEP = 0.1
"""Between two quantized scores. Normalized boxes leave about 0.005, and pixels 1 or more."""


@attrs.frozen(kw_only=True)
class YoloDecoder(Decoder):
    """A candidate has a box, then its scores, then its keypoints or its weights for the masks.

    ``variant`` is "v8" (centre and size, class scores), "v5" (with objectness after the box),
    "end_to_end" (corners, score and class) or "detr" (centre and size, score and class).
    """

    kind: ClassVar[str] = "yolo"
    answer: ClassVar = Detections
    support_files: ClassVar = ("Geometry",)

    variant: str = setting(one_of(*LEADING_VALUES), "v8")
    candidates_last: bool = setting(BOOL, True)
    units: str = setting(UNITS, "shares")
    min_score: float = min_score_setting(0.25)
    max_overlap: float = setting(FRACTION, 0.7)
    max_results: int = setting(whole_number(1), 300)
    keypoints: int = setting(COUNT, 0)
    keypoint_size: int = setting(whole_number(2, 3), 3)
    keypoint_units: str = setting(UNITS, "shares")
    prototypes_output: int | None = setting(OUTPUT)
    prototypes_first: bool = setting(BOOL, False)
    labels: tuple[str, ...] = labels_setting()

    def decode(self, item: Item) -> tuple[Detection, ...]:
        table = item.outputs[self.output]
        table = table.T if self.candidates_last else table
        prototypes = self._prototypes(item)
        weights_start = table.shape[1] - (0 if prototypes is None else prototypes.shape[2])
        keypoints_start = weights_start - self.keypoints * self.keypoint_size

        rows, classes, scores = self._candidates(table[:, :keypoints_start])
        boxes = table[rows, :4].astype(float)
        boxes *= np.tile(pixels_per_unit(self.units, item.placement), 2)
        if self.variant != "end_to_end":
            boxes = corners_of(boxes)
        if self.variant in SORTED_VARIANTS:
            kept = list(range(min(len(rows), self.max_results)))
        else:
            kept = suppress(boxes, classes, self.max_overlap, self.max_results)
        check_labels(self.labels, int(classes[kept].max(initial=0)))

        detections = []
        for at, box in zip(kept, photo_boxes(boxes[kept], item.placement), strict=True):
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
        return tuple(detections)

    @property
    def sorted_outputs(self) -> set[int]:
        return {self.output} if self.variant in SORTED_VARIANTS else set()

    def doubts(self, graph: GraphInfo) -> Iterator[str]:
        if (step := graph.quantization_step(self.output)) > _COARSEST_STEP:
            yield (
                f"the scores in {graph.outputs[self.output].label} are quantized in steps of "
                f"{step:.2g}, since they share a scale with larger values, so they mean nothing. "
                "Export the model with normalized boxes and without end2end, or in float."
            )

    def unused_settings(self) -> Iterator[str]:
        if not self.keypoints:
            yield from ("keypoints", "keypoint_size", "keypoint_units")
        if self.prototypes_output is None:
            yield "prototypes_first"
        if self.variant in SORTED_VARIANTS:
            yield "max_overlap"

    def _candidates(self, table: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The rows that score over the threshold, best first, with their classes and scores."""
        class_scores = table[:, LEADING_VALUES[self.variant] :]
        first_factor = class_scores.max(axis=1) if self.variant == "v8" else table[:, 4]
        rows = np.flatnonzero(first_factor.astype(float) > self.min_score)
        scores = first_factor[rows].astype(float)
        if self.variant in SORTED_VARIANTS:
            classes = np.rint(np.nan_to_num(table[rows, 5])).astype(int)
        else:
            classes = class_scores[rows].argmax(axis=1)
        if self.variant == "v5":
            scores *= class_scores[rows, classes]
        order = best_first(scores, classes)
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
        points = rows[:, :2] * pixels_per_unit(self.keypoint_units, item.placement)
        scores = rows[:, 2] if self.keypoint_size == 3 else None
        return photo_keypoints(points, item.placement, scores=scores)
