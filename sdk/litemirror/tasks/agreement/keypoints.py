"""Two sets of keypoints: close scores, and close places where the model is sure of them."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Sequence

from litemirror.tasks.agreement.gaps import Gap
from litemirror.tasks.answers import Keypoint

_LEAST_SCORE = 0.3
"""A point that scores less is not in sight, and the model may put it anywhere."""
_SURE_SCORE = 0.4
_LEAST_POINTS = 3


def keypoint_gaps(
    expected: Sequence[Keypoint], actual: Sequence[Keypoint], side: float, owner: str = ""
) -> Iterator[Gap]:
    """``side`` is the length in pixels that distances are shares of."""
    if len(expected) != len(actual):
        words = f"there are {len(actual)} keypoints{owner}, not {len(expected)}"
        yield Gap("keypoint", math.inf, words)
        return
    changes, in_sight = [], []
    for number, (ours, theirs) in enumerate(zip(expected, actual, strict=True)):
        name = f"keypoint {number}{owner}"
        pixels = math.dist(_place(ours), _place(theirs))
        margin = math.inf
        if ours.score is not None and theirs.score is not None:
            margin = min(ours.score, theirs.score) - _LEAST_SCORE
            words = f"{name} scores {theirs.score:.3g}, not {ours.score:.3g}"
            changes.append((abs(ours.score - theirs.score), words))
            in_sight += [pixels] if ours.score > _SURE_SCORE else []
        yield Gap("keypoint", pixels / side, f"{name} is {pixels:.3g} pixels off", margin)
    if len(in_sight) >= _LEAST_POINTS:  # Whatever they score now, most must stay in place.
        pixels = statistics.median(in_sight)
        yield Gap("keypoint", pixels / side, f"most keypoints{owner} are {pixels:.3g} pixels off")
    if changes:  # Single scores of a quantized model swing widely, so they are taken together.
        typical = math.hypot(*(size for size, _ in changes)) / math.sqrt(len(changes))
        _, worst = max(changes)
        yield Gap("keypoint_score", typical, worst)


def _place(point: Keypoint) -> tuple[float, float, float]:
    return point.x, point.y, point.z or 0
