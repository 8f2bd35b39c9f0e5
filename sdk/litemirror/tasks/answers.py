"""A model's outputs as people read them: ranked labels, boxes, class coverage or a summary."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror._core.values import to_floats
from litemirror.inputs.loading import PreparedInput
from litemirror.inputs.recipes import ImageRecipe
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import AssumedInputWarning, InvalidOptionError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Labels = Sequence[str] | None
Json = dict[str, Any]

_SHOWN_VALUES = 8


class Answer(NamedTuple):
    """``outputs`` and ``detections`` are JSON data; ``mask`` has a class for each position."""

    outputs: list[Json]
    detections: list[Json] | None
    mask: NDArray[Any] | None
    mask_labels: Labels


class AnswerReader:
    """Reads one graph's outputs. ``labels`` are the user's, and replace the metadata's."""

    def __init__(self, graph: GraphInfo, top: int, labels: Labels = None) -> None:
        self._outputs = graph.outputs
        self._top = top
        self._given = labels
        self._packed = [None if labels else output.metadata.labels for output in self._outputs]
        primary = graph.graph_index == 0
        self._detector = graph.model.declaration.detector if primary else None

    def read(self, inputs: Sequence[PreparedInput], arrays: Sequence[NDArray[Any]]) -> Answer:
        photo = next((item for item in inputs if item.photo_size), None)
        outputs = [_summary(*pair) for pair in zip(self._outputs, arrays, strict=True)]
        reals = {
            output.position: to_floats(array, output.spec, output.label)
            for output, array in zip(self._outputs, arrays, strict=True)
            if array.dtype.kind not in "Oc"
        }
        if self._detector and reals.keys() >= set(self._detector.positions):
            return Answer(outputs, self._detections(reals, photo), None, None)

        mask = mask_labels = None
        class_counts = []
        for at, output in enumerate(self._outputs):
            values = reals.get(output.position, np.empty(0))
            if not values.size:
                continue
            scored = bool(output.spec.quantization_parameters) or arrays[at].dtype.kind not in "iub"
            if found := _segmentation(values, scored, photo):
                classes, count = found
                class_counts.append(count)
                labels = self._labels(at, count)
                if mask is None:
                    mask, mask_labels = classes, labels
                if labels:
                    outputs[at]["coverage"] = self._coverage(classes, labels)
            elif (
                scored
                and values.ndim
                and values.size in (values.shape[-1], len(values) * values.shape[-1])
            ):
                rows = values.reshape(-1, values.shape[-1])
                class_counts.append(rows.shape[1])
                labels = self._labels(at, rows.shape[1])
                lone = len(arrays) == 1 == len(rows) and values.ndim > 1 and rows.size > 1
                if labels or lone:
                    ranked = [self._ranked(row, labels) for row in rows]
                    outputs[at] |= {"top": ranked[0]} if len(rows) == 1 else {"top_by_row": ranked}
        if self._given is not None and not any(self._fits(count) for count in class_counts):
            raise _misfit(len(self._given), class_counts)
        return Answer(outputs, None, mask, mask_labels)

    def _fits(self, count: int | None) -> bool:
        return self._given is not None and count in (None, len(self._given))

    def _labels(self, at: int, count: int | None) -> Labels:
        """Labels for an output with ``count`` classes; None for a count that is not known."""
        packed = self._packed[at]
        if packed and count not in (None, len(packed)):
            warnings.warn(
                f"the model packs {len(packed)} labels for {self._outputs[at].label}, which has "
                f"{count} classes; showing indices. Pass the right ones with --labels.",
                AssumedInputWarning,
                stacklevel=1,
            )
            return None
        return self._given if self._fits(count) else packed

    def _ranked(self, scores: NDArray[Any], labels: Labels) -> list[Json]:
        best = np.argsort(-scores, kind="stable")[: self._top].tolist()  # Ties go by index.
        return [{**_named(index, labels), "score": float(scores[index])} for index in best]

    def _coverage(self, mask: NDArray[Any], labels: Labels) -> list[Json]:
        classes, counts = np.unique(mask, return_counts=True)
        return [
            {**_named(int(classes[at]), labels), "share": float(counts[at] / mask.size)}
            for at in np.argsort(-counts, kind="stable")[: self._top]
        ]

    def _detections(
        self, reals: dict[int, NDArray[Any]], photo: PreparedInput | None
    ) -> list[Json]:
        assert self._detector
        positions, class_count = self._detector
        boxes, classes, scores, count = (reals[position].ravel() for position in positions)
        if self._given is not None and not self._fits(class_count):
            raise _misfit(len(self._given), [class_count])
        at = [output.position for output in self._outputs].index(positions[1])
        labels = self._labels(at, None)
        (left, top, right, bottom), size = (0.0, 0.0, 1.0, 1.0), (1, 1)
        if photo and photo.photo_size and isinstance(photo.recipe, ImageRecipe):
            size = photo.photo_size
            left, top, right, bottom = photo.recipe.region(size)
        # The operator gives top, left, bottom, right as shares of the tensor.
        corners = boxes.reshape(-1, 2, 2)[..., ::-1] * [right - left, bottom - top] + [left, top]
        corners = np.clip(corners, 0, size).round(0 if photo else 4)
        found = []
        for index in np.argsort(-scores[: int(count[0])], kind="stable")[: self._top]:
            (x, y), (x_end, y_end) = corners[index].astype(int if photo else float).tolist()
            box = {"x": x, "y": y, "width": round(x_end - x, 4), "height": round(y_end - y, 4)}
            found.append(
                {**_named(int(classes[index]), labels), "score": float(scores[index]), "box": box}
            )
        return found


def _misfit(labels: int, class_counts: Sequence[int | None]) -> InvalidOptionError:
    counts = " or ".join(map(str, dict.fromkeys(class_counts))) or "no"
    hint = ""
    if any(count and abs(count - labels) == 1 for count in class_counts):
        hint = ' Some lists begin with a "background" line and some do not.'
    return InvalidOptionError(
        f"the labels file has {labels} labels, but the output has {counts} classes.{hint}"
    )


def _named(index: int, labels: Labels) -> Json:
    return {"index": index, "label": labels[index] if labels and 0 <= index < len(labels) else None}


def _segmentation(
    values: NDArray[Any], scored: bool, photo: PreparedInput | None
) -> tuple[NDArray[Any], int | None] | None:
    """The class at each position and the number of classes, if ``values`` is a map of a photo."""
    if not photo or not isinstance(photo.recipe, ImageRecipe) or values.shape[:1] != (1,):
        return None
    if values.ndim == 3 and not scored:
        return values[0].astype(int), None
    if values.ndim != 4:
        return None
    scores = values[0].transpose(1, 2, 0) if "CHW" in photo.recipe.layout else values[0]
    if 1 in scores.shape[:2]:
        return None
    if scores.shape[2] > 1:
        return scores.argmax(axis=2), scores.shape[2]
    return (
        ((scores[..., 0] > 0.5).astype(int), None) if scored else (scores[..., 0].astype(int), None)
    )


def _summary(output: TensorInfo, array: NDArray[Any]) -> Json:
    summary: Json = {
        "index": output.position,
        "name": output.name,
        "data_type": str(DataType.from_numpy(array.dtype)),
        "shape": list(array.shape),
    }
    first = array.flat[:_SHOWN_VALUES]
    if array.dtype.kind in "Oc":
        texts = [
            v.decode(errors="backslashreplace") if isinstance(v, bytes) else str(v) for v in first
        ]
        return summary | {"values": texts}
    if output.spec.quantization_parameters or array.dtype.kind not in "iub":
        array = to_floats(array, output.spec, output.label)
    summary["values"] = array.flat[:_SHOWN_VALUES].tolist()
    if array.size > _SHOWN_VALUES:
        with np.errstate(all="ignore"):
            mean = array.mean(dtype=float).item()
        summary |= {"min": array.min().item(), "max": array.max().item(), "mean": mean}
    return summary
