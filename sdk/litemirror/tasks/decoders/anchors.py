"""MediaPipe's face, palm and pose detectors, whose boxes are offsets from fixed anchors."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._core.settings import COUNT, FRACTION, Values, is_list, setting, whole_number
from litemirror.tasks.answers.boxes import overlap
from litemirror.tasks.answers.classes import label_of
from litemirror.tasks.answers.detections import Detection, Detections
from litemirror.tasks.decoders.base import OUTPUT, Decoder, Item, labels_setting, min_score_setting
from litemirror.tasks.decoders.geometry import corners_of, photo_boxes, photo_keypoints
from litemirror.tasks.decoders.scores import sigmoid

_MOST_LAYERS = 16
_POSITIVE = whole_number(1)
_STRIDES = Values(
    "a stride for each layer",
    lambda value: is_list(value, _POSITIVE.accepts) and 0 < len(value) <= _MOST_LAYERS,
)


@attrs.frozen(kw_only=True)
class AnchorsDecoder(Decoder):
    """A row of ``output`` is a centre, a size and keypoints, in the tensor's pixels.

    Candidates that overlap the best by more than ``max_overlap`` are averaged with it by score.
    """

    kind: ClassVar[str] = "anchors"
    answer: ClassVar = Detections
    support_files: ClassVar = ("Geometry", "Scores")

    scores_output: int = setting(OUTPUT, 1)
    strides: tuple[int, ...] = setting(_STRIDES, (8, 16, 16, 16))
    anchors_per_layer: int = setting(_POSITIVE, 2)
    keypoints: int = setting(COUNT, 0)
    min_score: float = min_score_setting(0.5)
    max_overlap: float = setting(FRACTION, 0.3)
    max_results: int = setting(_POSITIVE, 100)
    labels: tuple[str, ...] = labels_setting()

    def decode(self, item: Item) -> tuple[Detection, ...]:
        points, scores = self._candidates(item)
        boxes = points[:, :2].reshape(-1, 4)
        is_open = np.ones(len(scores), bool)
        detections: list[Detection] = []
        while len(detections) < self.max_results and is_open.any():
            best = int(is_open.argmax())
            is_near = is_open & (overlap(boxes[best], boxes.T) > self.max_overlap)
            is_near[best] = True  # An empty box overlaps nothing, not even itself.
            is_open ^= is_near
            weights = scores[is_near]
            average = (points[is_near].T @ weights).T / weights.sum()
            detections.append(self._detection(average, float(scores[best]), item))
        return tuple(detections)

    def unused_settings(self) -> Iterator[str]:
        if not self.keypoints:
            yield "keypoints"

    def _candidates(self, item: Item) -> tuple[NDArray[Any], NDArray[Any]]:
        """The points of each candidate, best first: two corners, then the keypoints. And scores."""
        scores = sigmoid(item.outputs[self.scores_output].ravel())
        (rows,) = (scores > self.min_score).nonzero()
        rows = rows[(-scores[rows]).argsort(kind="stable")]
        offsets = item.outputs[self.output][rows, : 4 + 2 * self.keypoints].astype(float)
        is_finite = np.isfinite(offsets).all(axis=1)
        offsets[:, :4] = corners_of(offsets)
        anchors = anchor_centres(item.placement.tensor_size, self.strides, self.anchors_per_layer)
        points = offsets.reshape(len(rows), 2 + self.keypoints, 2) + anchors[rows, None]
        return points[is_finite], scores[rows[is_finite]]

    def _detection(self, points: NDArray[Any], score: float, item: Item) -> Detection:
        (box,) = photo_boxes(points[:2].reshape(1, 4), item.placement)
        keypoints = photo_keypoints(points[2:], item.placement)
        return Detection(0, label_of(0, self.labels), score, box, keypoints or None)


@functools.lru_cache(8)
def anchor_centres(size: tuple[int, int], strides: tuple[int, ...], per_layer: int) -> NDArray[Any]:
    """Rows of x and y in the tensor's pixels. Layers of one stride share a grid."""
    grids = []
    for stride, layers in itertools.groupby(strides):
        columns, rows = (math.ceil(side / stride) for side in size)
        xs = (np.arange(columns) + 0.5) * size[0] / columns
        ys = (np.arange(rows) + 0.5) * size[1] / rows
        centres = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        grids.append(centres.repeat(per_layer * len(list(layers)), axis=0))
    return np.concatenate(grids)
