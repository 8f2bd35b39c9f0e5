"""The usual mistakes in decoding, each found by making it and comparing with the app's answer."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.box_mistakes import misplaced_boxes, misplaced_points
from litemirror.golden.judging.app_answers import AppAnswer
from litemirror.golden.judging.judge import Reader, replaced
from litemirror.tasks.answers.boxes import overlaps
from litemirror.tasks.answers.detection import Detection
from litemirror.tasks.answers.detection_gaps import corners_of, match
from litemirror.tasks.answers.gaps import Tolerance
from litemirror.tasks.answers.written import WrongLabel
from litemirror.tasks.result import Result
from litemirror.tasks.session import Arrays

_COMPARED_SCORES = 5
_CLOSE = 0.5
"""Of the tolerance. An answer that only just fails may only just pass after a misreading."""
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
_WRONG_LABEL = (
    "Class {} has the label {!r:.80}, not {!r:.80}. Use the task's labels in its order. An app "
    "that translates them leaves them out of its answer."
)


@attrs.frozen(eq=False)
class Suspect:
    """An app's answer, beside the ``expected`` one and the ``outputs`` that this comes from.

    ``result`` is that answer as the expected one has read it.
    """

    app: AppAnswer
    result: Result
    expected: Result
    reader: Reader
    outputs: Arrays
    tolerance: Tolerance


def decoding_mistake(suspect: Suspect, agrees: bool) -> Finding | None:
    """Some mistakes are there even in an answer that otherwise agrees."""
    if agrees:
        wrong_labels = suspect.app.written.wrong_labels
        return _unsuppressed(suspect) or _invented(suspect) or _wrong_labels(wrong_labels)
    result, expected = suspect.result, suspect.expected
    return (
        _shifted_indices(suspect)
        or _other_layout(suspect)
        or misplaced_boxes(expected, result.detections or (), suspect.tolerance.score)
        or misplaced_points(expected, result.keypoints or ())
        or _unsuppressed(suspect)
    )


def _invented(suspect: Suspect) -> Finding | None:
    """Weak detections may come and go, but only those that the outputs hold.

    Without the app's own outputs, the recorded ones must hold at least one of them.
    """
    theirs, reader = suspect.result.detections, suspect.reader
    if not theirs or not suspect.expected.detections:
        return None
    min_score = max((reader.decoder.thresholds.min_score or 0) - suspect.tolerance.score, 0)
    held = reader.unfiltered(min_score=min_score).answer(suspect.outputs).detections or ()
    lone = len(theirs) - len(match(theirs, held))
    if lone >= (1 if suspect.app.has_outputs else len(theirs)):
        message = f"The outputs hold nothing like {lone} of the app's {len(theirs)} detection(s)."
        misplaced = misplaced_boxes(suspect.expected, theirs, suspect.tolerance.score)
        return misplaced or Finding("answer_mismatch", message)
    return None


def _wrong_labels(wrong: Sequence[WrongLabel]) -> Finding | None:
    if not wrong:
        return None
    for step, side in (1, "after"), (-1, "before"):
        known = [item for item in wrong if item.class_index + step in range(len(item.labels))]
        if known and all(item.fits(item.class_index + step) for item in known):
            return Finding("label_offset", _LABEL_OFFSET.format("label", side))
    index, label, labels = wrong[0]
    return Finding("wrong_label", _WRONG_LABEL.format(index, label, labels[index]))


def _shifted_indices(suspect: Suspect) -> Finding | None:
    for step, side in (1, "after"), (-1, "before"):
        written = attrs.evolve(suspect.app.written, first_index=step, wrong_labels=[])
        mended = attrs.evolve(suspect.app, written=written)
        if mended.agreement(suspect.expected, suspect.tolerance):
            return Finding("label_offset", _LABEL_OFFSET.format("class", side))
    return None


def _unsuppressed(suspect: Suspect) -> Finding | None:
    limit = suspect.reader.decoder.thresholds.max_overlap
    if limit is None:
        return None
    ours, theirs = (
        _hidden_count(found or (), limit + _SURE_OVERLAP)
        for found in (suspect.expected.detections, suspect.result.detections)
    )
    is_more = len(suspect.result.detections or ()) > len(suspect.expected.detections or ())
    if theirs > ours and is_more:
        return Finding("no_suppression", _NO_SUPPRESSION.format(theirs, limit))
    return None


def _hidden_count(detections: Sequence[Detection], limit: float) -> int:
    boxes, classes = corners_of(detections), [found.index for found in detections]
    hides = np.equal.outer(classes, classes) & (overlaps(boxes, boxes) > limit)
    return int(np.triu(hides, 1).any(axis=0).sum())


def _other_layout(suspect: Suspect) -> Finding | None:
    """Misread boxes are garbage, in which only the best scores can be recognized."""
    theirs = _best_scores(suspect.result.detections)
    is_garbage = len(theirs) > 0 and not _are_near(theirs, suspect.expected.detections, suspect)
    is_telling = suspect.result.detections != ()  # An empty list of boxes has many causes.
    for words, outputs in _misreadings(suspect):
        misread = suspect.reader.answer(outputs)
        is_alike = is_garbage and _are_near(theirs, misread.detections, suspect)
        if is_alike or (is_telling and _is_close(suspect, misread)):
            return Finding("output_layout", words)
    return None


def _is_close(suspect: Suspect, misread: Result) -> bool:
    return suspect.app.agreement(misread, suspect.tolerance).distance < _CLOSE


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
