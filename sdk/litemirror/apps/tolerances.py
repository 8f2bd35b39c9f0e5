"""The manifest's tolerances for one case, as the names and numbers that a generated test reads."""

import math
from collections.abc import Iterator

import attrs

from litemirror.apps.app import App
from litemirror.golden.stored.manifest import StoredCase
from litemirror.golden.stored.tolerances import Rule
from litemirror.tasks.answers.classes import uncut
from litemirror.tasks.answers.detection_gaps import near_suppression, score_threshold
from litemirror.tasks.answers.embedding import Embedding
from litemirror.tasks.answers.gaps import Tolerance
from litemirror.tasks.result import Result


def tolerances(app: App, stored: StoredCase, result: Result) -> Iterator[tuple[str, float]]:
    """A measure that is left out is not judged."""
    found = {**dict(_of_values(app, stored)), **dict(_of_answer(app, stored, result))}
    return ((name, number) for name, number in found.items() if math.isfinite(number))


def _of_values(app: App, stored: StoredCase) -> Iterator[tuple[str, float]]:
    """The test holds a whole output to the loosest of its parts' limits."""
    for at, limits in enumerate(stored.limits):
        typical = [part.rms_tolerance for part in limits.parts]
        if at in app.spec.decoder.sorted_outputs:
            continue
        if limits.judged_by is Rule.VALUES:
            yield f"largest{at}", limits.tolerance
        elif limits.judged_by is Rule.ANSWER_AND_PARTS and typical and None not in typical:
            yield f"typical{at}", max(filter(None, typical), default=0)


def _of_answer(app: App, stored: StoredCase, result: Result) -> Iterator[tuple[str, float]]:
    if not app.decodes:
        return
    decoder = app.spec.decoder
    measures = attrs.asdict(stored.limits[decoder.output].answer_tolerance or Tolerance())
    del measures["values" if app.answer is Embedding else "embedding"]  # Both are arrays there.
    yield from measures.items()
    found = result.detections or ()
    threshold = score_threshold(decoder.thresholds, found, found)
    if result.classes and (cut_off := uncut(result.classes)[len(result.classes) :]):
        threshold = cut_off[0].score  # No class that max_results leaves out scores more.
    yield "threshold", threshold
    yield "near", near_suppression(decoder.thresholds)
    yield "side", result.answer.placement.seen_side
