"""MediaPipe's face, palm and pose detectors, whose boxes are offsets from fixed anchors."""

from __future__ import annotations

import functools
import itertools
import math
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from litemirror.tasks.answers import Answer, Detection, label_of
from litemirror.tasks.decoders import geometry
from litemirror.tasks.decoders.base import Decoder, Family, Item, Settings
from litemirror.tasks.decoders.scores import sigmoid
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.settings import count, is_count, is_list, label_list, number, setting, share

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MOST_LAYERS = 16


@attrs.frozen
class _Detector:
    name: str
    strides: tuple[int, ...]
    anchors_per_layer: int
    keypoints: int
    min_score: float = 0.5
    mean: float = 127.5
    std: float = 127.5


_DETECTORS = (
    _Detector("short-range face detector", (8, 16, 16, 16), 2, 6),
    _Detector("full-range face detector", (4,), 1, 6, min_score=0.6),
    _Detector("palm detector", (8, 16, 16, 16), 2, 7, mean=0, std=255),
    _Detector("pose detector", (8, 16, 32, 32, 32), 2, 4),
)


def _are_strides(value: Any) -> bool:
    return is_list(value, lambda stride: is_count(stride, 1)) and 0 < len(value) <= _MOST_LAYERS


@attrs.frozen(kw_only=True)
class AnchorsDecoder(Decoder):
    """A row of ``output`` is a centre, a size and keypoints, in the tensor's pixels.

    Candidates that overlap the best by more than ``max_overlap`` are averaged with it by score.
    """

    kind: ClassVar[str] = "anchors"
    expects: ClassVar[str] = (
        "a photo in, and 1 x N x (4 + 2 x keypoints) and 1 x N x 1 out, for N anchors"
    )

    scores_output: int = count(1)
    strides: tuple[int, ...] = setting((8, 16, 16, 16), "a stride for each layer", _are_strides)
    anchors_per_layer: int = count(2, least=1)
    keypoints: int = count(0)
    min_score: float = number(0.5)
    max_overlap: float = share(0.3)
    max_results: int = count(100, least=1)
    labels: tuple[str, ...] = label_list()

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        rows = _box_outputs(model)
        return len(model.answers) == 2 and bool(rows) and bool(_known_detector(model, rows[0]))

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        output = cls.choose_output(model, settings, _box_outputs(model))
        cls.choose_output(model, settings, _score_outputs(model, output), "scores_output")
        _, anchor_count, values = model.shapes[output]
        if settings.default("keypoints", (values - 4) // 2) * 2 + 4 > values:
            raise cls.misfit(model, f"keypoints is set to {settings.values['keypoints']}")
        if known := _known_detector(model, output):
            settings.guess_kind(f"those of MediaPipe's {known.name}, of a photo padded with black")
            settings.default("strides", known.strides)
            settings.default("anchors_per_layer", known.anchors_per_layer)
            settings.default("min_score", known.min_score)
        decoder = cls(**settings.values)
        expected = _anchor_count(model.image_size, decoder.strides, decoder.anchors_per_layer)
        if expected != anchor_count:
            raise cls.misfit(model, f"strides and anchors_per_layer give N = {expected}")
        settings.labels((), 1)

    def family(self, model: Evidence) -> Family | None:
        known = _known_detector(model, self.output) or _DETECTORS[0]
        preparation = {"resize": "pad", "antialias": False, "mean": known.mean, "std": known.std}
        return Family("MediaPipe's detectors", preparation)

    def decode(self, item: Item) -> Answer:
        points, scores = self._candidates(item)
        boxes = points[:, :2].reshape(-1, 4)
        is_open = np.ones(len(scores), bool)
        detections: list[Detection] = []
        while len(detections) < self.max_results and is_open.any():
            best = int(is_open.argmax())
            is_near = is_open & (geometry.overlap(boxes[best], boxes.T) > self.max_overlap)
            is_near[best] = True  # An empty box overlaps nothing, not even itself.
            is_open ^= is_near
            weights = scores[is_near]
            average = (points[is_near].T @ weights).T / weights.sum()
            detections.append(self._detection(average, float(scores[best]), item))
        return Answer(detections=tuple(detections))

    def _candidates(self, item: Item) -> tuple[NDArray[Any], NDArray[Any]]:
        """The points of each candidate, best first: two corners, then the keypoints. And scores."""
        scores = sigmoid(item.outputs[self.scores_output].ravel())
        (rows,) = (scores > self.min_score).nonzero()
        rows = rows[(-scores[rows]).argsort(kind="stable")]
        offsets = item.outputs[self.output][rows, : 4 + 2 * self.keypoints].astype(float)
        is_finite = np.isfinite(offsets).all(axis=1)
        offsets[:, :4] = geometry.corners_of(offsets)
        anchors = anchor_centres(item.placement.tensor_size, self.strides, self.anchors_per_layer)
        points = offsets.reshape(len(rows), 2 + self.keypoints, 2) + anchors[rows, None]
        return points[is_finite], scores[rows[is_finite]]

    def _detection(self, points: NDArray[Any], score: float, item: Item) -> Detection:
        (box,) = geometry.photo_boxes(points[:2].reshape(1, 4), item.placement)
        keypoints = geometry.photo_keypoints(points[2:], item.placement)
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


def _anchor_count(size: tuple[int, int], strides: tuple[int, ...], per_layer: int) -> int:
    width, height = size
    return per_layer * sum(math.ceil(width / s) * math.ceil(height / s) for s in strides)


def _box_outputs(model: Evidence) -> list[int]:
    candidates = model.of_rank(3) if model.image else []
    return [at for at in candidates if model.shapes[at][2] >= 4 and _score_outputs(model, at)]


def _score_outputs(model: Evidence, boxes: int) -> list[int]:
    shape = (*model.shapes[boxes][:2], 1)
    return [output for output in model.answers if model.shapes[output] == shape]


def _known_detector(model: Evidence, output: int) -> _Detector | None:
    for known in _DETECTORS:
        anchors = _anchor_count(model.image_size, known.strides, known.anchors_per_layer)
        if model.shapes[output][1:] == (anchors, 4 + 2 * known.keypoints):
            return known
    return None
