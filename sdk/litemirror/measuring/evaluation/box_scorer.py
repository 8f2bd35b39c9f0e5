"""Scoring a detector on COCO annotations. The arithmetic is that of pycocotools."""

import collections
import contextlib
import io
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror.measuring.evaluation.class_names import ClassNames, listed
from litemirror.measuring.evaluation.coco_file import read_coco
from litemirror.measuring.evaluation.report import ClassFigures, Evaluation
from litemirror.measuring.running import Subject, data_files
from litemirror.tasks.result import Result
from litemirror.tasks.spec import Origin
from litemirror_signatures.errors import FileError, InvalidOptionError
from litemirror_signatures.extras import require

_Annotation = dict[str, Any]
"""A box as pycocotools takes it."""

MAKERS_MIN_SCORE = 0.001
"""Published mAPs count boxes down to this score, since every box that is cut lowers the figure."""


@attrs.frozen(eq=False)
class FoundBoxes:
    """A row of class, score, x, y, width and height for each box in a photo of that size."""

    rows: NDArray[np.float64]
    photo_size: tuple[int, int]


class BoxScorer:
    """Keeps each image's boxes, as its ``decoder`` gives them. Only the user's threshold counts."""

    def __init__(self, path: str, image_folder: str | None, subject: Subject) -> None:
        require("pycocotools.cocoeval", '"litemirror[coco]"')
        self._path = path
        self._labels = subject.labels
        self._images = read_coco(path, image_folder)
        self._found: dict[int, FoundBoxes] = {}
        self.files = data_files([image.path for image in self._images])

        self.decoder = subject.spec.decoder
        self._min_score = self.decoder.thresholds.min_score
        if subject.spec.origin("min_score") is not Origin.USER:
            self.decoder, self._min_score = self.decoder.with_min_score(MAKERS_MIN_SCORE), None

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
        truth = self._true_boxes()
        if not truth:
            raise FileError(
                f"the images of {self._path!r} that could be read have no box to find",
                path=self._path,
            )
        # A class at a time, since pycocotools needs half a kilobyte for each box that it is given.
        precisions = {
            index: _precision(truth[index], list(self._found_boxes(index)))
            for index in sorted(truth)
        }
        classes = [
            ClassFigures(
                index,
                self._labels[index],
                count=sum(not box["iscrowd"] for box in truth[index]),
                average_precision=float(precision.mean()),
            )
            for index, precision in precisions.items()
        ]
        by_class = np.array(list(precisions.values()))
        return Evaluation(
            count=len(self._found),
            mean_average_precision=float(by_class.mean()),
            mean_average_precision_50=float(by_class[:, 0].mean()),
            classes=tuple(classes),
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

    def _true_boxes(self) -> dict[int, list[_Annotation]]:
        """By class, for those that have more than crowds."""
        truth = collections.defaultdict(list)
        for number in self._found:
            for box in self._images[number].boxes:
                if indices := self._classes[box.category]:
                    truth[indices[0]].append(_annotation(number, box.bbox, iscrowd=box.is_crowd))
        return {
            index: boxes for index, boxes in truth.items() if not all(b["iscrowd"] for b in boxes)
        }

    def _found_boxes(self, index: int) -> Iterator[_Annotation]:
        """Those of a class, and of any other that its category's name matches."""
        alike = next(indices for indices in self._classes.values() if indices[:1] == [index])
        for number, answer in self._found.items():
            is_alike = (answer.rows[:, :1] == alike).any(axis=1)
            for _, score, *bbox in answer.rows[is_alike].tolist():
                yield _annotation(number, bbox, score=score)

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


def _annotation(image: int, bbox: Sequence[float], **more: float) -> _Annotation:
    area = bbox[2] * bbox[3]
    return {"image_id": image, "category_id": 1, "bbox": list(bbox), "area": area, **more}


def _precision(truth: list[_Annotation], found: list[_Annotation]) -> NDArray[np.float64]:
    """One class's precision by overlap and recall, for boxes of all sizes and 100 to a photo."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def indexed(annotations: list[_Annotation]) -> COCO:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": box["image_id"]} for box in truth + found],
            "categories": [{"id": 1}],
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
    precision: NDArray[np.float64] = judge.eval["precision"][:, :, 0, 0, 0]
    return precision
