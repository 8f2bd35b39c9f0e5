"""Scoring a detector on COCO annotations. The arithmetic is that of pycocotools."""

from __future__ import annotations

import collections
import contextlib
import io
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror.measuring.class_names import ClassNames, listed
from litemirror.measuring.coco_file import read_coco
from litemirror.measuring.figures import ClassFigures, Evaluation
from litemirror.measuring.running import Subject, data_files
from litemirror.tasks.result import Result
from litemirror_signatures.errors import FileError, InvalidOptionError
from litemirror_signatures.extras import require

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAKERS_MIN_SCORE = 0.001
"""Published mAPs count boxes down to this score, since every box that is cut lowers the figure."""


@attrs.frozen(eq=False)
class FoundBoxes:
    """A row of class, score, x, y, width and height for each box in a photo of that size."""

    rows: NDArray[np.float64]
    photo_size: tuple[int, int]


class BoxScorer:
    """Keeps each image's boxes. ``min_score`` is the user's, if they set one."""

    def __init__(
        self, path: str, image_folder: str | None, subject: Subject, min_score: float | None
    ) -> None:
        require("pycocotools.cocoeval", '"litemirror[coco]"')
        self._path = path
        self._labels = subject.labels
        self._images = read_coco(path, image_folder)
        self._found: dict[int, FoundBoxes] = {}
        self.files = data_files([image.path for image in self._images])

        self._min_score = min_score
        lowest: dict[str, Any] = {"min_score": MAKERS_MIN_SCORE if min_score is None else min_score}
        self.spec = attrs.evolve(subject.spec, decoder=attrs.evolve(subject.spec.decoder, **lowest))

        self._names = ClassNames(self._labels)
        categories = sorted({box.category for image in self._images for box in image.boxes})
        self._classes = {name: self._names.indices(name) for name in categories}
        self._check_categories()

    @staticmethod
    def answer(result: Result) -> FoundBoxes:
        """What ``add`` needs of a result."""
        rows = [
            (found.index, found.score, found.box.x, found.box.y, found.box.width, found.box.height)
            for found in result.detections or ()
        ]
        return FoundBoxes(np.array(rows, float).reshape(-1, 6), result.placement.photo_size)

    def add(self, number: int, answer: FoundBoxes) -> None:
        """Keep the answer for ``files[number]``."""
        self._found[number] = answer

    def evaluation(self) -> Evaluation:
        truth = list(self._true_boxes())
        counts = collections.Counter(box["category_id"] for box in truth if not box["iscrowd"])
        if not counts:
            raise FileError(
                f"the images of {self._path!r} that could be read have no box to find",
                path=self._path,
            )
        indices = sorted(counts)
        precision = _precision(list(self._found), indices, truth, list(self._found_boxes()))
        by_class = precision.mean(axis=(0, 1)).tolist()
        return Evaluation(
            count=len(self._found),
            mean_average_precision=float(precision.mean()),
            mean_average_precision_50=float(precision[0].mean()),
            classes=tuple(
                ClassFigures(index, self._labels[index], counts[index], average_precision=average)
                for index, average in zip(indices, by_class, strict=True)
            ),
            notes=tuple(self._notes()),
        )

    def _check_categories(self) -> None:
        if not self._classes:
            raise FileError(f"{self._path!r} has no annotated image", path=self._path)
        first = next(iter(self._classes))
        if not any(self._labels):
            raise InvalidOptionError(
                f"the model has no labels to match categories such as {first!r} to; set labels",
                arguments=("labels",),
            )
        if not any(self._classes.values()):
            raise FileError(
                f"no category of {self._path!r} matches a label of the model. For {first!r}, "
                f"{self._names.advice(first)}.",
                path=self._path,
                arguments=("labels",),
            )

    def _true_boxes(self) -> Iterator[dict[str, Any]]:
        for number in self._found:
            for box in self._images[number].boxes:
                if indices := self._classes[box.category]:
                    yield _annotation(number, indices[0], box.bbox, iscrowd=box.is_crowd)

    def _found_boxes(self) -> Iterator[dict[str, Any]]:
        same_as = {index: indices[0] for indices in self._classes.values() for index in indices}
        for number, answer in self._found.items():
            for index, score, *bbox in answer.rows.tolist():
                if int(index) in same_as:
                    yield _annotation(number, same_as[int(index)], bbox, score=score)

    def _notes(self) -> Iterator[str]:
        if self._min_score is None:
            yield f"boxes count from a score of {MAKERS_MIN_SCORE}, as in published figures"
        else:
            yield (
                f"boxes count from the task's min_score of {self._min_score:g}; published figures "
                f"count them from {MAKERS_MIN_SCORE}"
            )
        if unknown := [name for name, indices in self._classes.items() if not indices]:
            yield (
                f"{len(unknown)} of {len(self._classes)} categories match no label, and are left "
                f"out: {listed(unknown)}. For {unknown[0]!r}, {self._names.advice(unknown[0])}"
            )
        resized = [
            self._images[number].path
            for number, answer in self._found.items()
            if self._images[number].size not in (None, answer.photo_size)
        ]
        if resized:
            yield (
                f"{len(resized)} image(s) were resized or turned since they were annotated, so "
                f"their boxes may not fit: {listed(resized, 3)}"
            )


def _annotation(image: int, category: int, bbox: Sequence[float], **more: float) -> dict[str, Any]:
    area = bbox[2] * bbox[3]
    return {"image_id": image, "category_id": category, "bbox": list(bbox), "area": area, **more}


def _precision(
    images: list[int], classes: list[int], truth: list[dict[str, Any]], found: list[dict[str, Any]]
) -> NDArray[np.float64]:
    """Precision by overlap, recall and class, for boxes of all sizes and 100 of a class a photo."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def indexed(annotations: list[dict[str, Any]]) -> COCO:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": image} for image in images],
            "categories": [{"id": index} for index in classes],
            # To pycocotools, the id 0 means "no match".
            "annotations": [{"id": n, **box} for n, box in enumerate(annotations, start=1)],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):  # It prints its progress.
        judge = COCOeval(indexed(truth), indexed(found), "bbox")
        judge.params.areaRng = judge.params.areaRng[:1]
        judge.params.maxDets = judge.params.maxDets[-1:]
        judge.evaluate()
        judge.accumulate()
    precision: NDArray[np.float64] = judge.eval["precision"][..., 0, 0]
    return precision
