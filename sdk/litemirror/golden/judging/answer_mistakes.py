"""The usual mistakes in decoding, each found by making it and comparing with the app's answer."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.box_mistakes import misplaced_boxes, misplaced_points
from litemirror.golden.judging.answer_gaps import answer_gaps
from litemirror.golden.judging.app_answers import AppAnswer
from litemirror.golden.judging.judge import Reader, replaced
from litemirror.tasks.answers.boxes import overlaps
from litemirror.tasks.answers.classes import Category, label_of
from litemirror.tasks.answers.detection import Detection
from litemirror.tasks.answers.detections import corners_of
from litemirror.tasks.answers.gaps import Agreement, Tolerance
from litemirror.tasks.result import Result
from litemirror.tasks.session import Arrays

_Item = TypeVar("_Item", Category, Detection)

_COMPARED_SCORES = 5
_SURE_OVERLAP = 0.05
"""Beyond the task's own. Clipping to the photo makes boxes overlap a little more."""

_NO_SUPPRESSION = (
    "{} of the boxes overlap a better one of their class by more than {:g}. Apply non-maximum "
    "suppression (NMS) to the candidates, best first."
)
_LABEL_OFFSET = (
    "Each {} is that of the class {} it. One side counts a background class or a first line of "
    "the label file, and the other does not."
)


@attrs.frozen(eq=False)
class Suspect:
    """An app's answer, beside the ``expected`` one and the ``outputs`` that this comes from."""

    app: AppAnswer
    expected: Result
    reader: Reader
    outputs: Arrays
    tolerance: Tolerance

    def agrees(self, expected: Result, app: AppAnswer) -> bool:
        gaps = answer_gaps(expected, app, self.reader.decoder.thresholds)
        return bool(Agreement.of(gaps, self.tolerance))


def decoding_mistake(suspect: Suspect, agrees: bool) -> Finding | None:
    """Wrong labels and unsuppressed boxes are mistakes even in an answer that otherwise agrees."""
    if agrees:
        return _wrong_labels(suspect) or _unsuppressed(suspect)
    app, expected = suspect.app, suspect.expected
    return (
        _shifted_indices(suspect)
        or _other_layout(suspect)
        or misplaced_boxes(expected, app.detections or (), suspect.tolerance.score)
        or misplaced_points(expected, app.keypoints or ())
        or _unsuppressed(suspect)
    )


def _wrong_labels(suspect: Suspect) -> Finding | None:
    labels = suspect.reader.decoder.class_names
    items = [item for item in _items(suspect.app) if item.label and label_of(item.index, labels)]
    wrong = [item for item in items if not _is_label(item, item.index, labels)]
    for step, side in (1, "after"), (-1, "before"):
        known = [item for item in wrong if 0 <= item.index + step < len(labels)]
        if known and all(_is_label(item, item.index + step, labels) for item in known):
            return Finding("label_offset", _LABEL_OFFSET.format("label", side))
    return None  # Other labels may be translations.


def _is_label(item: Category | Detection, index: int, labels: Sequence[str]) -> bool:
    return (item.label or "").strip().lower() == labels[index].strip().lower()


def _items(app: AppAnswer) -> Sequence[Category | Detection]:
    return app.detections or app.classes or app.coverage or ()


def _shifted_indices(suspect: Suspect) -> Finding | None:
    def shifted(items: tuple[_Item, ...] | None, step: int) -> tuple[_Item, ...] | None:
        return items and tuple(attrs.evolve(item, index=item.index - step) for item in items)

    app = suspect.app
    for step, side in (1, "after"), (-1, "before"):
        mended = attrs.evolve(
            app,
            classes=shifted(app.classes, step),
            detections=shifted(app.detections, step),
            coverage=shifted(app.coverage, step),
        )
        if _items(app) and suspect.agrees(suspect.expected, mended):
            return Finding("label_offset", _LABEL_OFFSET.format("class", side))
    return None


def _unsuppressed(suspect: Suspect) -> Finding | None:
    limit = suspect.reader.decoder.thresholds.max_overlap
    if limit is None:
        return None
    ours, theirs = (
        _hidden_count(found or (), limit + _SURE_OVERLAP)
        for found in (suspect.expected.detections, suspect.app.detections)
    )
    is_more = len(suspect.app.detections or ()) > len(suspect.expected.detections or ())
    if theirs > ours and is_more:
        return Finding("no_suppression", _NO_SUPPRESSION.format(theirs, limit))
    return None


def _hidden_count(detections: Sequence[Detection], limit: float) -> int:
    boxes, classes = corners_of(detections), [found.index for found in detections]
    hides = np.equal.outer(classes, classes) & (overlaps(boxes, boxes) > limit)
    return int(np.triu(hides, 1).any(axis=0).sum())


def _other_layout(suspect: Suspect) -> Finding | None:
    """Misread boxes are garbage, in which only the best scores can be recognized."""
    theirs = _best_scores(suspect.app.detections)
    is_garbage = len(theirs) > 0 and not _are_near(theirs, suspect.expected.detections, suspect)
    for words, outputs in _misreadings(suspect):
        misread = suspect.reader.answer(outputs)
        is_alike = is_garbage and _are_near(theirs, misread.detections, suspect)
        if is_alike or (_is_telling(suspect.app) and suspect.agrees(misread, suspect.app)):
            return Finding("output_layout", words)
    return None


def _is_telling(app: AppAnswer) -> bool:
    """An empty list of boxes has many causes."""
    return app.detections != ()


def _best_scores(detections: Sequence[Detection] | None) -> NDArray[Any]:
    return np.array([found.score for found in (detections or ())[:_COMPARED_SCORES]])


def _are_near(scores: NDArray[Any], others: Sequence[Detection] | None, suspect: Suspect) -> bool:
    """By the best, and by as many more as both have."""
    ours = _best_scores(others)[: len(scores)]
    limit = suspect.tolerance.score * np.maximum(np.abs(ours), 1)
    return len(ours) > 0 and bool(np.all(np.abs(scores[: len(ours)] - ours) <= limit))


def _misreadings(suspect: Suspect) -> Iterator[tuple[str, Arrays]]:
    """The outputs as they look to an app that takes their axes, or their order, for others."""
    outputs, tensors = suspect.outputs, suspect.reader.tensors
    read = sorted(suspect.reader.decoder.outputs_read)
    for at in read:
        array, axes = outputs[at], [size for size in outputs[at].shape if size > 1]
        for turn in range(1, len(axes)):
            order = np.roll(np.arange(len(axes)), turn)
            assumed = np.take(axes, order).tolist()
            seen = array.reshape(assumed).transpose(order.argsort()).reshape(array.shape)
            words = (
                f"The app reads {tensors[at].label} as {'x'.join(map(str, assumed))}, but it is "
                f"{'x'.join(map(str, axes))}. The last axis changes fastest in the buffer."
            )
            yield words, replaced(outputs, at, seen)
        for other in read[read.index(at) + 1 :]:
            if (outputs[other].shape, outputs[other].dtype) == (array.shape, array.dtype):
                words = (
                    f"The app takes {tensors[at].label} for {tensors[other].label}, and the "
                    "reverse. Exports shuffle their outputs; inspect shows which is which."
                )
                yield words, replaced(replaced(outputs, at, outputs[other]), other, array)
