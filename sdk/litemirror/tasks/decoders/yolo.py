"""YOLO v5, v8 and later, end-to-end exports and YOLOX, with masks, keypoints or angles."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror._core.settings import BOOL, COUNT, FRACTION, one_of, setting, whole_number
from litemirror.tasks.answers.classes import label_of
from litemirror.tasks.answers.detection import Detection
from litemirror.tasks.answers.detections import Detections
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
    photo_keypoints,
    pixels_per_unit,
    suppress,
)
from litemirror.tasks.decoders.oriented import photo_polygon, suppress_oriented
from litemirror.tasks.decoders.proposals import STRIDES, Proposals, cells

LEADING_VALUES = {"v8": 4, "v5": 5, "end_to_end": 6, "detr": 6, "yolox": 5, "obb": 4}
"""The values of a candidate before its class scores: the box, and what the variant adds."""

_COARSEST_STEP = 0.1
"""Between two quantized scores. Normalized boxes leave about 0.005, and pixels 1 or more."""


@attrs.frozen(kw_only=True)
class YoloDecoder(Decoder):
    """A candidate has a box, then its scores, then its keypoints or its weights for the masks.

    ``variant`` is "v8" (centre and size, class scores), "v5" (with objectness after the box),
    "end_to_end" (corners, score and class), "detr" (centre and size, score and class), "yolox" or
    "obb". YOLOX is v5 with NMS across classes and, if there are ``strides``, with boxes that are
    relative to their cells. An oriented box is v8's or, with ``end_to_end``, DETR's, and its
    angle comes last.
    """

    kind: ClassVar[str] = "yolo"
    answer: ClassVar = Detections
    support_files: ClassVar = ("Geometry", "Grid", "Oriented", "Proposals", "Scores")

    variant: str = setting(one_of(*LEADING_VALUES), "v8")
    end_to_end: bool = setting(BOOL, False)
    strides: tuple[int, ...] = setting(STRIDES, ())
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

    @property
    def is_sorted(self) -> bool:
        """Whether the rows are the best detections, each with one score and its class."""
        return self.variant in ("end_to_end", "detr") or self.end_to_end

    def decode(self, item: Item) -> tuple[Detection, ...]:
        table = item.outputs[self.output]
        table = table.T if self.candidates_last else table
        if self.variant == "obb":
            return tuple(self._oriented(table, item))
        prototypes = self._prototypes(item)
        weights_start = table.shape[1] - (0 if prototypes is None else prototypes.shape[2])
        keypoints_start = weights_start - self.keypoints * self.keypoint_size

        found = self._candidates(table[:, :keypoints_start])
        boxes = self._in_pixels(table, found.rows, item)
        if self.variant != "end_to_end":
            boxes = corners_of(boxes)
        if self.is_sorted:
            kept = list(range(min(len(boxes), self.max_results)))
        else:
            classes = None if self.variant == "yolox" else found.classes
            kept = suppress(boxes, classes, self.max_overlap, self.max_results)
        found = found.only(kept)
        check_labels(self.labels, int(found.classes.max(initial=0)))
        plain = found.detections(boxes[kept], self.labels, item.placement)
        if not self.keypoints and prototypes is None:
            return plain

        detections = []
        for detection, row in zip(plain, table[found.rows], strict=True):
            keypoints = self._keypoints(row[keypoints_start:weights_start], item)
            make_mask = None
            if prototypes is not None:
                make_mask = functools.partial(
                    instance_mask, prototypes, row[weights_start:], detection.box, item.placement
                )
            detections.append(attrs.evolve(detection, keypoints=keypoints, make_mask=make_mask))
        return tuple(detections)

    def shortlisted(
        self, tensors: Sequence[TensorInfo], outputs: Sequence[NDArray[Any]]
    ) -> Sequence[NDArray[Any]]:
        """With ``strides``, a row's place is its cell, so all rows must stay."""
        stored, parameters = outputs[self.output], tensors[self.output].spec.quantization_parameters
        is_plain = len(stored) == 1 and not (self.is_sorted or self.strides)
        if not (is_plain and parameters and parameters.axis is None):
            return outputs
        others = self.keypoints * self.keypoint_size
        if self.prototypes_output is not None:
            others += outputs[self.prototypes_output].shape[1 if self.prototypes_first else 3]
        table = stored[0].T if self.candidates_last else stored[0]
        best = parameters.dequantize(table[:, 4 : table.shape[1] - others].max(axis=1))
        rows = np.flatnonzero(best.astype(float) > self.min_score)
        kept = stored.take(rows, axis=2 if self.candidates_last else 1)
        return [kept if at == self.output else array for at, array in enumerate(outputs)]

    @property
    def sorted_outputs(self) -> set[int]:
        return {self.output} if self.is_sorted else set()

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
        if self.is_sorted:
            yield "max_overlap"
        if not self.end_to_end:
            yield "end_to_end"

    def _candidates(self, table: NDArray[Any]) -> Proposals:
        leading = LEADING_VALUES["detr" if self.is_sorted else self.variant]
        class_scores = table[:, leading:]
        first_factor = class_scores.max(axis=1) if leading == 4 else table[:, 4]
        rows = np.flatnonzero(first_factor.astype(float) > self.min_score)
        scores = first_factor[rows].astype(float)
        if self.is_sorted:
            classes = np.rint(np.nan_to_num(table[rows, 5])).astype(int)
        else:
            classes = class_scores[rows].argmax(axis=1)
        if leading == 5:
            scores *= class_scores[rows, classes]
        order = best_first(scores, classes)
        is_kept = (scores > self.min_score) & np.isfinite(table[rows, :4]).all(axis=1)
        return Proposals(rows, classes, scores).only(order[is_kept[order]])

    def _in_pixels(self, table: NDArray[Any], rows: NDArray[Any], item: Item) -> NDArray[Any]:
        """The first four values of some rows."""
        boxes = table[rows, :4].astype(float)
        if not self.strides:
            return np.asarray(boxes * np.tile(pixels_per_unit(self.units, item.placement), 2))
        grid = cells(item.placement.tensor_size, self.strides, 1)
        in_cells = np.concatenate([boxes[:, :2] + grid.places[rows], np.exp(boxes[:, 2:])], axis=1)
        return np.asarray(in_cells * grid.strides[rows])

    def _oriented(self, table: NDArray[Any], item: Item) -> Iterator[Detection]:
        found = self._candidates(table[:, :-1])
        found = found.only(np.isfinite(table[found.rows, -1]))
        boxes = np.column_stack([self._in_pixels(table, found.rows, item), table[found.rows, -1]])
        if self.is_sorted:
            kept = list(range(min(len(boxes), self.max_results)))
        else:
            kept = suppress_oriented(boxes, found.classes, self.max_overlap, self.max_results)
        check_labels(self.labels, int(found.classes[kept].max(initial=0)))
        for at in kept:
            index, score = int(found.classes[at]), float(found.scores[at])
            polygon, box = photo_polygon(boxes[at], item.placement)
            yield Detection(index, label_of(index, self.labels), score, box, polygon=polygon)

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
