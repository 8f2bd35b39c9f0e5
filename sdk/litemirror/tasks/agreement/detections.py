"""Two sets of detections, matched by class and overlap. Those near a threshold may come and go."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror.tasks.agreement.arrays import mask_distance
from litemirror.tasks.agreement.gaps import Gap
from litemirror.tasks.agreement.keypoints import keypoint_gaps
from litemirror.tasks.answers import Detection, name_of
from litemirror.tasks.decoders.geometry import overlaps

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from litemirror.tasks.decoders import Decoder

_LEAST_OVERLAP = 0.3
"""Boxes that overlap less are two things, and not one that has moved."""
_USUAL_SUPPRESSION = 0.55
"""The overlap at which a model that suppresses by itself is taken to do so."""
_NEAR_SUPPRESSION = 0.15
_HIGHEST_OWN_THRESHOLD = 0.5
"""A model that drops weak detections by itself is taken to keep those that score more."""
_LONG_LIST = 6
_MOST_MASKS = 20
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")

Detections = Sequence[Detection]


def detection_gaps(decoder: Decoder, expected: Detections, actual: Detections) -> Iterator[Gap]:
    pairs = _match(expected, actual)
    threshold = _threshold(decoder, expected, actual)
    for place, other_place in pairs.items():
        ours, theirs = expected[place], actual[other_place]
        margin = max(ours.score, theirs.score) - threshold
        for gap in _pair_gaps(ours, theirs, _describe(expected, place), place < _MOST_MASKS):
            yield attrs.evolve(gap, margin=min(gap.margin, margin))

    missing = _unmatched(decoder, expected, set(pairs))
    extra = _unmatched(decoder, actual, set(pairs.values()))
    for place in missing:
        ours = expected[place]
        words = f"{_describe(expected, place)} is missing (it scored {ours.score:.2f})"
        size = ours.score - threshold
        renamed = [at for at in extra if _overlap(ours, actual[at]) > 1 - _LEAST_OVERLAP]
        if renamed:
            theirs = actual[renamed[0]]
            extra.remove(renamed[0])
            words = f"{_describe(expected, place)} has become {name_of(theirs)}"
            size = max(ours.score, theirs.score) - threshold
        yield Gap("score", size, words, is_other_class=bool(renamed))
    for theirs in (actual[place] for place in extra):
        words = f"there is an extra {_noun(theirs)} (it scores {theirs.score:.2f})"
        yield Gap("score", theirs.score - threshold, words)


def unmatched_share(expected: Detections, actual: Detections) -> float:
    """The share of all the score, or of a long list's rows, that has no partner.

    Weak detections count too. Only the weakest, in the longer list, may come and go.
    """
    pairs = _match(expected, actual).items()
    shared = sum(min(expected[ours].score, actual[theirs].score) for ours, theirs in pairs)
    total = max(sum(found.score for found in side) for side in (expected, actual))
    shorter, longer = sorted((expected, actual), key=len)
    spare = longer[-1].score if 0 < len(shorter) < len(longer) else 0
    by_score = (total - shared - spare) / total if total > 0 else 0
    by_count = 1 - len(shorter) / len(longer) if len(longer) >= _LONG_LIST else 0
    return max(by_score, by_count, 0)


def _match(expected: Detections, actual: Detections) -> dict[int, int]:
    """Places in ``actual`` by places in ``expected``. The closest pairs are taken first."""
    overlap = _same_class_overlaps(expected, actual)
    rows, columns = np.nonzero(overlap > _LEAST_OVERLAP)
    candidates = list(zip(rows.tolist(), columns.tolist(), strict=True))
    candidates.sort(key=lambda at: abs(expected[at[0]].score - actual[at[1]].score) - overlap[at])
    pairs: dict[int, int] = {}
    for ours, theirs in candidates:
        if ours not in pairs and theirs not in pairs.values():
            pairs[ours] = theirs
    return dict(sorted(pairs.items()))


def _unmatched(decoder: Decoder, detections: Detections, matched: set[int]) -> list[int]:
    """Those without a partner, but for any that a better one all but suppresses."""
    suppression = getattr(decoder, "max_overlap", _USUAL_SUPPRESSION)
    is_near = _same_class_overlaps(detections, detections) > suppression - _NEAR_SUPPRESSION
    places = (place for place in range(len(detections)) if place not in matched)
    return [place for place in places if not is_near[place, sorted(matched)].any()]


def _threshold(decoder: Decoder, expected: Detections, actual: Detections) -> float:
    """The score under which a detection is left out, by the decoder or by the model itself."""
    min_score: float = getattr(decoder, "min_score", 0)
    lowest = [side[-1].score for side in (expected, actual) if side]
    if not lowest:
        return min_score
    most = getattr(decoder, "max_results", None)
    if most is None:  # The model has cut the list, by a threshold or a length that is not known.
        return max(min_score, min(*lowest, _HIGHEST_OWN_THRESHOLD))
    return min(lowest) if len(expected) == len(actual) == most else min_score


def _pair_gaps(ours: Detection, theirs: Detection, name: str, with_mask: bool) -> Iterator[Gap]:
    words = f"{name} scores {theirs.score:.4g}, not {ours.score:.4g}"
    yield Gap("score", abs(ours.score - theirs.score), words)
    overlap = _overlap(ours, theirs)
    yield Gap("box", 1 - overlap, f"{name} has moved: its boxes overlap by {overlap:.1%}")
    if ours.keypoints and theirs.keypoints:
        side = max(ours.box.width, ours.box.height, 1)
        yield from keypoint_gaps(ours.keypoints, theirs.keypoints, side, f" of {name}")
    was, now = (ours.make_mask(), theirs.make_mask()) if with_mask else (None, None)
    if was is not None and now is not None and was.shape == now.shape:
        size = mask_distance(was, now, ours.box.width * ours.box.height / 4)
        yield Gap("mask", size, f"the mask of {name} differs in {size:.0%} of its pixels")


def _overlap(ours: Detection, theirs: Detection) -> float:
    return float(overlaps(_corners([ours]), _corners([theirs])).item())


def _same_class_overlaps(first: Detections, second: Detections) -> NDArray[Any]:
    is_same = np.equal.outer([found.index for found in first], [found.index for found in second])
    return np.where(is_same, overlaps(_corners(first), _corners(second)), 0)


def _corners(detections: Detections) -> NDArray[Any]:
    """One pixel is added to each size, so that an empty box overlaps itself."""
    boxes = [found.box for found in detections]
    rows = [(box.x, box.y, box.x + box.width + 1, box.y + box.height + 1) for box in boxes]
    return np.array(rows, float).reshape(-1, 4)


def _describe(detections: Detections, place: int) -> str:
    """Such as "the cat", or "the second person" where there are several."""
    found = detections[place]
    alike = [at for at, other in enumerate(detections) if other.index == found.index]
    rank = alike.index(place)
    if rank >= len(_ORDINALS):
        return f"{_noun(found)} number {rank + 1}"
    return f"the {_ORDINALS[rank]} {_noun(found)}" if len(alike) > 1 else f"the {_noun(found)}"


def _noun(found: Detection) -> str:
    return found.label or f"object of class {found.index}"
