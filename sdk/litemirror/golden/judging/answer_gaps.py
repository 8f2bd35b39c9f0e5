"""How an app's written answer differs from the expected one. It may leave out what is optional."""

import math
from collections.abc import Iterator, Sequence

import attrs

from litemirror.golden.judging.app_answers import AppAnswer
from litemirror.tasks.answers.base import Thresholds
from litemirror.tasks.answers.classes import Category, name_of, uncut
from litemirror.tasks.answers.detection import Detection
from litemirror.tasks.answers.detections import Detections, match
from litemirror.tasks.answers.embedding import Embedding
from litemirror.tasks.answers.gaps import Gap
from litemirror.tasks.answers.keypoints import Keypoint, keypoint_gaps
from litemirror.tasks.answers.text import Text
from litemirror.tasks.answers.values import NamedValues, PlainValues
from litemirror.tasks.result import Result

_PARTS = ("detections", "keypoints", "classes", "coverage", "embedding", "values", "text")


def judged_part(expected: Result) -> str | None:
    """The part of the answer that counts. JSON holds no pixels, so some answers have none."""
    return next((part for part in _PARTS if getattr(expected, part) is not None), None)


def answer_gaps(expected: Result, app: AppAnswer, thresholds: Thresholds) -> Iterator[Gap]:
    part, placement = judged_part(expected), expected.placement
    if part and getattr(app, part) is None:
        key = "mask" if part == "coverage" else part
        yield Gap("values", math.inf, f'the answer has no "{key}"')
        return
    if expected.detections is not None and app.detections is not None:
        yield from _detection_gaps(expected, app, thresholds)
    if expected.keypoints is not None and app.keypoints is not None:
        ours = _as_written(expected.keypoints, app.keypoints)
        yield from keypoint_gaps(ours, app.keypoints, placement.seen_side)
    if expected.classes is not None and app.classes is not None:
        yield from _class_gaps(uncut(expected.classes), app.classes)
    if expected.coverage is not None and app.coverage is not None:
        yield from _class_gaps(expected.coverage, app.coverage)
    if expected.embedding is not None:
        yield from expected.answer.gaps(Embedding(app.embedding, placement), ())
    if expected.values is not None:
        yield from expected.answer.gaps(PlainValues(NamedValues(app.values, ()), placement), ())
    if expected.text is not None and app.text is not None:
        yield from expected.answer.gaps(Text(app.text, placement), ())


def _detection_gaps(expected: Result, app: AppAnswer, thresholds: Thresholds) -> Iterator[Gap]:
    ours, theirs = expected.detections or (), app.detections or ()
    written = next((found.keypoints for found in theirs if found.keypoints), ())
    comparable = tuple(_without_unwritten(found, written) for found in ours)
    placement = expected.placement
    yield from Detections(comparable, placement).gaps(Detections(theirs, placement), [thresholds])
    for place, other in match(ours, theirs).items():
        if (result := ours[place].result) and (own := app.results[other]):
            for gap in answer_gaps(result, own, Thresholds()):
                yield attrs.evolve(gap, words=f"in the second stage, {gap.words}")


def _without_unwritten(found: Detection, written: Sequence[Keypoint]) -> Detection:
    keypoints = found.keypoints and _as_written(found.keypoints, written)
    return attrs.evolve(found, keypoints=keypoints)


def _as_written(points: Sequence[Keypoint], written: Sequence[Keypoint]) -> tuple[Keypoint, ...]:
    """Without depths, if the app has left those out."""
    if any(point.z is not None for point in written):
        return tuple(points)
    return tuple(attrs.evolve(point, z=None) for point in points)


def _class_gaps(expected: Sequence[Category], written: Sequence[Category]) -> Iterator[Gap]:
    """An app lists its best few, so only those count, and the best that it should have listed."""
    scores = {(found.head, found.index): found.score for found in expected}
    scale = max(map(abs, [1, *scores.values()]))
    for found in written:
        score = scores.get((found.head, found.index), 0)
        words = f"{name_of(found)} scores {found.score:.4g}, not {score:.4g}"
        yield Gap("class_score", abs(found.score - score) / scale, words)
    if expected:
        first = scores.get((written[0].head, written[0].index), 0) if written else 0
        words = f"the best class should be {name_of(expected[0])}"
        yield Gap("class_score", (expected[0].score - first) / scale, words)
