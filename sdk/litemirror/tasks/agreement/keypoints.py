"""Two sets of keypoints: close scores, and close places where the model is sure of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import attrs

from litemirror.tasks.agreement.gaps import Gap
from litemirror.tasks.answers import Keypoint

_LEAST_SCORE = 0.3
"""A point that scores less is not in sight, and the model may put it anywhere."""


def keypoint_gaps(
    expected: Sequence[Keypoint], actual: Sequence[Keypoint], side: float, owner: str = ""
) -> Iterator[Gap]:
    """``side`` is the length in pixels that distances are shares of."""
    if len(expected) != len(actual):
        words = f"there are {len(actual)} keypoints{owner}, not {len(expected)}"
        yield Gap("keypoint", math.inf, words)
        return
    for number, (ours, theirs) in enumerate(zip(expected, actual, strict=True)):
        name = f"keypoint {number}{owner}"
        pixels = math.dist(_place(ours), _place(theirs))
        moved = Gap("keypoint", pixels / side, f"{name} is {pixels:.3g} pixels off")
        if ours.score is None or theirs.score is None:
            yield moved
            continue
        yield attrs.evolve(moved, margin=min(ours.score, theirs.score) - _LEAST_SCORE)
        words = f"{name} scores {theirs.score:.3g}, not {ours.score:.3g}"
        yield Gap("keypoint_score", abs(ours.score - theirs.score), words)


def _place(point: Keypoint) -> tuple[float, float, float]:
    return point.x, point.y, point.z or 0
