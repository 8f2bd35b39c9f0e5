"""Detections. Two sets are matched by class and overlap, and those near a threshold may differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from litemirror._common.reports import table
from litemirror.tasks.answers.base import Answer, Suspicion, TestRow, Thresholds, are_probabilities
from litemirror.tasks.answers.boxes import overlaps, polygon_overlap
from litemirror.tasks.answers.canvas import Canvas, Color, palette
from litemirror.tasks.answers.classes import category_row, drawn_name, name_of
from litemirror.tasks.answers.detection import Detection
from litemirror.tasks.answers.gaps import Gap, contrast
from litemirror.tasks.answers.keypoints import Keypoints, draw_keypoints, keypoint_gaps
from litemirror.tasks.answers.mask import mask_distance

_MIN_OVERLAP = 0.3
"""Boxes that overlap less are two things, and not one that has moved."""
_USUAL_SUPPRESSION = 0.55
"""The overlap at which a model that suppresses by itself is taken to do so."""
_NEAR_SUPPRESSION = 0.15
_HIGHEST_OWN_THRESHOLD = 0.5
"""A model that drops weak detections by itself is taken to keep those that score more."""
_CONFIDENT = 0.5
_CROWD = 200
_LONG_LIST = 6
_MAX_MASKS = 20
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")

Found = Sequence[Detection]


class Detections(Answer[tuple[Detection, ...]]):
    part = "detections"
    in_words = "what it finds, best first, in the upright photo's pixels"
    app_type = "Detection"
    is_app_list = True
    needs_photo = True

    def brief(self) -> str:
        return "1 box" if len(self.value) == 1 else f"{len(self.value)} boxes"

    def lines(self, top: int) -> Iterator[str]:
        yield self.brief() + ", best first" * (len(self.value) != 1)
        yield from table(list(map(_row, self.value)))

    def suspicions(self, inputs: Sequence[NDArray[Any]]) -> Iterator[Suspicion]:
        confident = [found.box for found in self.value if found.score > _CONFIDENT]
        misread = "The outputs are probably misread: set the decoder's kind or variant."
        if not are_probabilities(found.score for found in self.value[:1]):
            yield Suspicion(
                f"the boxes' scores are not from 0 to 1. {misread}",
                ("decoder",),
                unless_set="activation",
            )
        elif len(confident) >= _CROWD:
            yield Suspicion(
                f"there are hundreds of confident boxes. {misread} Or else set normalization.",
                ("decoder", "normalization"),
                unless_set="kind",
            )
        elif 2 * sum(box.width * box.height < 1 for box in confident) > len(confident):
            yield Suspicion(
                "most confident boxes have no area. Set the decoder's units or box_order.",
                ("task",),
            )

    def best(self, count: int) -> tuple[Detection, ...]:
        return self.value[:count]

    def draw(self) -> Image.Image:
        canvas, detections = Canvas(self.placement.photo()), self.value
        # Masks of one class would merge into one patch, so each then has its own colour.
        keys = [at if found.has_mask else found.index for at, found in enumerate(detections)]
        colors = list(map(palette(keys).__getitem__, keys))
        texts = list(map(_tag, detections))
        corners = list(map(canvas.free_corner, (found.box for found in detections), texts))
        worst_first = range(len(detections))[::-1]  # The best ends up on top.
        for at in worst_first:
            if (mask := detections[at].make_mask()) is not None:
                canvas.tint(mask, colors[at])
        for at in worst_first:
            _draw_shapes(canvas, detections[at], colors[at])
        for at in worst_first:
            canvas.tag(corners[at], texts[at], colors[at])
        return canvas.picture

    def overlay(self, canvas: Canvas, color: Color) -> None:
        for found in self.value:
            _draw_shapes(canvas, found, color)

    def gaps(self, actual: Detections, heads: Sequence[Thresholds]) -> Iterator[Gap]:
        return _gaps(heads[0], self.value, actual.value)

    def test_rows(self) -> Iterator[TestRow]:
        for found in self.value:
            yield (found.index, found.score, *attrs.astuple(found.box)), found.label
            yield from ((corner, None) for corner in found.polygon or ())
            yield from Keypoints(found.keypoints or (), self.placement).test_rows()

    def test_planes(self) -> Iterator[NDArray[Any]]:
        masks = (found.make_mask() for found in self.value)
        return (mask for mask in masks if mask is not None)


def _row(found: Detection) -> list[str]:
    box = " ".join(f"{key}={value:.0f}" for key, value in attrs.asdict(found.box).items())
    points = f"{len(found.keypoints)} keypoints" if found.keypoints else ""
    if found.polygon:
        points = "corners " + " ".join(f"({x:.0f}, {y:.0f})" for x, y in found.polygon)
    if found.result:
        points = found.result.answer.brief()
    return [*category_row(f"{found.score:.4f}", found), box, points]


def _tag(found: Detection) -> str:
    caption = found.result.answer.caption() if found.result else ""
    return f"{drawn_name(found)} {found.score:.2f}{caption and ': '}{caption}"


def _draw_shapes(canvas: Canvas, found: Detection, color: Color) -> None:
    """A second stage's points take the place of the detector's own."""
    if found.polygon:
        canvas.polygon(found.polygon, color)
    else:
        canvas.outline(found.box, color)
    if found.result:
        found.result.answer.overlay(canvas, color)
    else:
        draw_keypoints(canvas, found.keypoints or (), color)


def _gaps(thresholds: Thresholds, expected: Found, actual: Found) -> Iterator[Gap]:
    pairs = match(expected, actual)
    threshold = score_threshold(thresholds, expected, actual)
    for place, other_place in pairs.items():
        ours, theirs = expected[place], actual[other_place]
        margin = max(ours.score, theirs.score) - threshold
        for gap in _pair_gaps(ours, theirs, _describe(expected, place), place < _MAX_MASKS):
            yield attrs.evolve(gap, margin=min(gap.margin, margin))

    missing = _unmatched(thresholds, expected, set(pairs))
    extra = _unmatched(thresholds, actual, set(pairs.values()))
    for place in missing:
        ours = expected[place]
        words = f"{_describe(expected, place)} is missing (it scored {ours.score:.2f})"
        size = ours.score - threshold
        renamed = [at for at in extra if _overlap(ours, actual[at]) > 1 - _MIN_OVERLAP]
        if renamed:
            theirs = actual[renamed[0]]
            extra.remove(renamed[0])
            words = f"{_describe(expected, place)} has become {name_of(theirs)}"
            size = max(ours.score, theirs.score) - threshold
        yield Gap("score", size, words, is_other_class=bool(renamed))
    for theirs in (actual[place] for place in extra):
        words = f"there is an extra {_noun(theirs)} (it scores {theirs.score:.2f})"
        yield Gap("score", theirs.score - threshold, words)


def unmatched_share(expected: Found, actual: Found) -> float:
    """The fraction of all the score, or of a long list's rows, that has no partner.

    Weak detections count too. Only the weakest, in the longer list, may come and go.
    """
    pairs = match(expected, actual).items()
    shared = sum(min(expected[ours].score, actual[theirs].score) for ours, theirs in pairs)
    total = max(sum(found.score for found in side) for side in (expected, actual))
    shorter, longer = sorted((expected, actual), key=len)
    spare = longer[-1].score if 0 < len(shorter) < len(longer) else 0
    by_score = (total - shared - spare) / total if total > 0 else 0
    by_count = 1 - len(shorter) / len(longer) if len(longer) >= _LONG_LIST else 0
    return max(by_score, by_count, 0)


def match(expected: Found, actual: Found) -> dict[int, int]:
    """Places in ``actual`` by places in ``expected``. The closest pairs are taken first."""
    overlap = _same_class_overlaps(expected, actual)
    rows, columns = np.nonzero(overlap > _MIN_OVERLAP)
    candidates = list(zip(rows.tolist(), columns.tolist(), strict=True))
    candidates.sort(key=lambda at: abs(expected[at[0]].score - actual[at[1]].score) - overlap[at])
    pairs: dict[int, int] = {}
    for ours, theirs in candidates:
        if ours not in pairs and theirs not in pairs.values():
            pairs[ours] = theirs
    return dict(sorted(pairs.items()))


def near_suppression(thresholds: Thresholds) -> float:
    """The overlap from which rounding may let NMS drop a box."""
    suppression = _USUAL_SUPPRESSION if thresholds.max_overlap is None else thresholds.max_overlap
    return suppression - _NEAR_SUPPRESSION


def _unmatched(thresholds: Thresholds, detections: Found, matched: set[int]) -> list[int]:
    """Those without a partner, but for any that a better one all but suppresses."""
    is_near = _same_class_overlaps(detections, detections) > near_suppression(thresholds)
    places = (place for place in range(len(detections)) if place not in matched)
    return [place for place in places if not is_near[place, sorted(matched)].any()]


def score_threshold(thresholds: Thresholds, expected: Found, actual: Found) -> float:
    """The score under which a detection is left out, by the decoder or by the model itself."""
    min_score = thresholds.min_score or 0
    lowest = [side[-1].score for side in (expected, actual) if side]
    if not lowest:
        return min_score
    if len(expected) == len(actual) == thresholds.max_results:
        return min(lowest)
    if thresholds.max_overlap is None:  # The model has applied NMS, with limits that are not known.
        return max(min_score, min(*lowest, _HIGHEST_OWN_THRESHOLD))
    return min_score


def _pair_gaps(ours: Detection, theirs: Detection, name: str, with_mask: bool) -> Iterator[Gap]:
    words = f"{name} scores {contrast(theirs.score, ours.score, 4)}"
    yield Gap("score", abs(ours.score - theirs.score), words)
    overlap = _overlap(ours, theirs)
    if ours.polygon and theirs.polygon:
        overlap = polygon_overlap(ours.polygon, theirs.polygon)
    yield Gap("box", 1 - overlap, f"{name} has moved: its boxes overlap by {overlap:.1%}")
    if ours.result and theirs.result:
        for gap in ours.result.answer.gaps(theirs.result.answer, [Thresholds()]):
            yield attrs.evolve(gap, words=f"in the second stage of {name}, {gap.words}")
    if ours.keypoints and theirs.keypoints:
        side = max(ours.box.width, ours.box.height, 1)
        yield from keypoint_gaps(ours.keypoints, theirs.keypoints, side, f" of {name}")
    was, now = (ours.make_mask(), theirs.make_mask()) if with_mask else (None, None)
    if was is not None and now is not None and was.shape == now.shape:
        size = mask_distance(was, now, ours.box.width * ours.box.height / 4)
        yield Gap("mask", size, f"the mask of {name} differs in {size:.0%} of its pixels")


def _overlap(ours: Detection, theirs: Detection) -> float:
    return float(overlaps(corners_of([ours]), corners_of([theirs])).item())


def _same_class_overlaps(first: Found, second: Found) -> NDArray[Any]:
    is_same = np.equal.outer([found.index for found in first], [found.index for found in second])
    return np.where(is_same, overlaps(corners_of(first), corners_of(second)), 0)


def corners_of(detections: Found) -> NDArray[Any]:
    """One pixel is added to each size, so that an empty box overlaps itself."""
    boxes = [found.box for found in detections]
    rows = [(box.x, box.y, box.x + box.width + 1, box.y + box.height + 1) for box in boxes]
    return np.array(rows, float).reshape(-1, 4)


def _describe(detections: Found, place: int) -> str:
    """Such as "the cat", or "the second person" where there are several."""
    found = detections[place]
    alike = [at for at, other in enumerate(detections) if other.index == found.index]
    rank = alike.index(place)
    if rank >= len(_ORDINALS):
        return f"{_noun(found)} number {rank + 1}"
    return f"the {_ORDINALS[rank]} {_noun(found)}" if len(alike) > 1 else f"the {_noun(found)}"


def _noun(found: Detection) -> str:
    return found.label or f"object of class {found.index}"
