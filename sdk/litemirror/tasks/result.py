"""What one run of a task gives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror._core.reports import Report, json_data, table
from litemirror.inputs.placement import Placement
from litemirror.tasks.answers import Answer, Category, Detection, Keypoint, name_of
from litemirror.tasks.summary import OutputSummary, real_values, summarize

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL import Image

SHOWN_CLASSES = 5
_SHOWN_KEYPOINTS = 39
"""All of a body's or a hand's, but not a face's hundreds."""


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Result(Answer, Report):
    """The answer, in the upright photo's pixels. Each part is None where the task has none.

    ``outputs`` are the model's raw arrays. ``start`` is the time of a sound's window in seconds.
    For a batch this is the first item's answer, and ``batch`` has them all.
    """

    outputs: Sequence[NDArray[Any]]
    placement: Placement
    start: float | None = None
    _tensors: Sequence[TensorInfo] = ()
    _later_items: tuple[Result, ...] = ()

    @property
    def mask(self) -> NDArray[Any] | None:
        """A class index for each of the photo's pixels. The array is made when it is first read."""
        return self.class_map.mask if self.class_map else None

    @property
    def coverage(self) -> Sequence[Category] | None:
        """The classes of the mask, each with its share of what the model saw as its score."""
        return self.class_map.coverage if self.class_map else None

    @property
    def batch(self) -> tuple[Result, ...]:
        """A result for each item of the batch."""
        return (attrs.evolve(self, later_items=()), *self._later_items)

    def best(self, count: int) -> Result:
        """The same result with at most so many classes and detections."""
        return attrs.evolve(
            self,
            classes=self.classes and self.classes[:count],
            detections=self.detections and self.detections[:count],
            later_items=tuple(item.best(count) for item in self._later_items),
        )

    def draw(self) -> Image.Image:
        """The photo with the answer on it, or the picture that the model gave."""
        from litemirror.tasks.drawing import draw

        return draw(self, self.placement)

    def real_outputs(self) -> list[NDArray[Any]]:
        """The outputs, dequantized where they are quantized."""
        return list(map(real_values, self._tensors, self.outputs))

    def summaries(self) -> list[OutputSummary]:
        """Each raw output's type, shape and first values."""
        return list(map(summarize, self._tensors, self.outputs))

    def to_dict(self) -> dict[str, Any]:
        """The answer as JSON data. Masks and pictures are described, and outputs summarized."""
        width, height = self.placement.photo_size
        mask = {"width": width, "height": height, "coverage": coverage_data(self.coverage or ())}
        data = {
            "classes": None if self.classes is None else list(self.classes),
            "detections": self.detections,
            "keypoints": self.keypoints,
            "mask": self.class_map and mask,
            "image": self.image and {"width": self.image.width, "height": self.image.height},
            "embedding": self.embedding,
            "start": self.start,
            "outputs": self.summaries(),
            "batch": self.batch if self._later_items else None,
        }
        return {key: json_data(value) for key, value in data.items()}

    def lines(self, top: int = SHOWN_CLASSES) -> Iterator[str]:
        """The answer in words, with at most ``top`` classes."""
        if self._later_items:
            for number, item in enumerate(self.batch):
                yield f"  row {number}"
                yield from item.lines(top)
        elif self.classes is not None:
            yield from table([_row(f"{c.score:.4f}", c) for c in self.classes[:top]])
        elif self.coverage is not None:
            yield from table([_row(f"{c.score:6.1%}", c) for c in self.coverage[:top]])
        elif self.detections is not None:
            yield (
                "1 box"
                if len(self.detections) == 1
                else f"{len(self.detections)} boxes, best first"
            )
            yield from table(list(map(_detection_row, self.detections)))
        elif self.keypoints is not None:
            yield f"{len(self.keypoints)} keypoints"
            yield from table(list(map(_keypoint_row, range(_SHOWN_KEYPOINTS), self.keypoints)))
            if len(self.keypoints) > _SHOWN_KEYPOINTS:
                yield "  ..."
        elif self.image is not None:
            yield f"a picture of {self.image.width}x{self.image.height} pixels"
        elif self.embedding is not None:
            first = ", ".join(f"{value:.4g}" for value in self.embedding[:8])
            length = np.linalg.norm(self.embedding)
            yield f"an embedding of {self.embedding.size} values, of length {length:.4g}"
            yield f"  [{first}{', ...' if self.embedding.size > 8 else ''}]"
        else:
            for summary in self.summaries():
                yield from (summary.heading, f"  {summary}")

    def __repr__(self) -> str:
        return f"<Result\n{self}\n>"


def coverage_data(coverage: Sequence[Category]) -> list[dict[str, Any]]:
    return [{"index": c.index, "label": c.label, "share": c.score} for c in coverage]


def _row(figure: str, item: Category | Detection) -> list[str]:
    notes = [f"index {item.index}"] if item.label else []
    if isinstance(item, Category) and item.head:
        notes.append(f"head {item.head}")
    return [figure, name_of(item), f"({', '.join(notes)})" if notes else ""]


def _detection_row(found: Detection) -> list[str]:
    box = " ".join(f"{key}={value:.0f}" for key, value in attrs.asdict(found.box).items())
    points = f"{len(found.keypoints)} keypoints" if found.keypoints else ""
    return [*_row(f"{found.score:.4f}", found), box, points]


def _keypoint_row(index: int, point: Keypoint) -> list[str]:
    depth = "" if point.z is None else f"z={point.z:.1f}"
    score = "" if point.score is None else f"score {point.score:.2f}"
    return [str(index), f"x={point.x:.1f}", f"y={point.y:.1f}", depth, score]
