"""The values in which a task answers. Coordinates are in the upright photo's pixels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

import attrs
import numpy as np

from litemirror._core.reports import json_fields

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL import Image

    from litemirror.tasks.masks import ClassMap


@attrs.frozen
class Category:
    """A class and its score. ``head`` numbers the outputs of a classifier that has several."""

    index: int
    label: str | None
    score: float
    head: int = 0


@attrs.frozen
class Box:
    """A rectangle by its top left corner and its size, clipped to the photo."""

    x: float
    y: float
    width: float
    height: float


@attrs.frozen
class Keypoint:
    """A point, which may lie outside the photo. ``z`` is on the scale of ``x``."""

    x: float
    y: float
    z: float | None = None
    score: float | None = None


@attrs.frozen(slots=False)
class Detection:
    """One thing that was found. ``keypoints`` and ``mask`` are None if the model has none."""

    index: int
    label: str | None
    score: float
    box: Box
    keypoints: tuple[Keypoint, ...] | None = None
    _make_mask: Callable[[], NDArray[np.bool_]] | None = attrs.field(
        default=None, eq=False, repr=False
    )

    @functools.cached_property
    def mask(self) -> NDArray[np.bool_] | None:
        """Which of the photo's pixels belong to it. The array is made when it is first read."""
        return self.make_mask()

    @property
    def has_mask(self) -> bool:
        return self._make_mask is not None

    def make_mask(self) -> NDArray[np.bool_] | None:
        """The mask anew, without keeping it: hundreds at a photo's size would fill the memory."""
        return self._make_mask() if self._make_mask else None

    def to_dict(self) -> dict[str, Any]:
        """The detection as JSON data, with the number of pixels in its mask as ``mask_area``."""
        mask = self.make_mask()
        return json_fields(self) | {"mask_area": None if mask is None else int(mask.sum())}


class Ranking(Sequence[Category]):
    """Categories, best first. Each is made when it is read, since few of a thousand ever are.

    ``indices`` and ``scores`` have them all as arrays, in that order.
    """

    def __init__(
        self, indices: NDArray[Any], scores: NDArray[Any], labels: Sequence[str], head: int = 0
    ) -> None:
        order = np.argsort(-scores, kind="stable")  # Ties go by index.
        self.indices = indices[order]
        self.scores = scores[order]
        self._labels = labels
        self._head = head

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, place: int) -> Category: ...
    @overload
    def __getitem__(self, place: slice) -> tuple[Category, ...]: ...
    def __getitem__(self, place: int | slice) -> Category | tuple[Category, ...]:
        if isinstance(place, slice):
            pairs = zip(self.indices[place].tolist(), self.scores[place].tolist(), strict=True)
            return tuple(self._category(index, score) for index, score in pairs)
        return self._category(int(self.indices[place]), float(self.scores[place]))

    def __iter__(self) -> Iterator[Category]:
        return iter(self[:])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self[:] == tuple(other)

    def __repr__(self) -> str:
        return repr(self[:])

    def _category(self, index: int, score: float) -> Category:
        return Category(index, label_of(index, self._labels), score, self._head)


@attrs.frozen(eq=False)
class Answer:
    """What a decoder makes of one item of a batch. It fills in the one part that it knows."""

    classes: Sequence[Category] | None = None
    detections: tuple[Detection, ...] | None = None
    keypoints: tuple[Keypoint, ...] | None = None
    class_map: ClassMap | None = None
    image: Image.Image | None = None
    embedding: NDArray[np.float32] | None = None


def label_of(index: int, labels: Sequence[str]) -> str | None:
    """None for a class that has no label."""
    return (labels[index] or None) if 0 <= index < len(labels) else None


def name_of(item: Category | Detection) -> str:
    """The label, or else the class's index in words."""
    return item.label or f"class {item.index}"
