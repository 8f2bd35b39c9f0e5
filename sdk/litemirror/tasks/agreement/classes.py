"""Two rankings: the same best class, up to ties, and close scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror.tasks.agreement.gaps import Gap
from litemirror.tasks.answers import Category, Ranking, name_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from litemirror.tasks.decoders import Decoder


def class_gaps(
    decoder: Decoder, expected: Sequence[Category], actual: Sequence[Category]
) -> Iterator[Gap]:
    """Where all scores are close, classes can only change places with those that they tie with."""
    for number, head in enumerate((decoder, *getattr(decoder, "other_heads", ()))):
        ours, theirs = (_ranking(side, number, head) for side in (expected, actual))
        if ours or theirs:
            yield from _head_gaps(ours, theirs, getattr(head, "min_score", None))


def _ranking(categories: Sequence[Category], number: int, head: Decoder) -> Ranking:
    """The classes of one head."""
    if isinstance(categories, Ranking):
        return categories
    own = [category for category in categories if category.head == number]
    indices = np.array([category.index for category in own], int)
    scores = np.array([category.score for category in own])
    return Ranking(indices, scores, getattr(head, "labels", ()), number)


def _head_gaps(expected: Ranking, actual: Ranking, min_score: float | None) -> Iterator[Gap]:
    indices = np.union1d(expected.indices, actual.indices)
    ours, theirs = (_scores(side, indices[-1] + 1, min_score) for side in (expected, actual))
    scale = np.abs(expected.scores).max(initial=1)  # Logits are larger than 1.

    if expected and actual and expected[0].index != actual[0].index:
        best, other = expected[0].index, actual[0].index
        lead = max(ours[best] - ours[other], theirs[other] - theirs[best])
        words = f"the best class is {name_of(actual[0])}, not {name_of(expected[0])}"
        yield Gap("lead", lead / scale, words)

    worst = indices[np.abs(ours - theirs)[indices].argmax()]
    side = expected if worst in expected.indices else actual
    name = name_of(side[int(np.argmax(side.indices == worst))])
    has_ranking = len(indices) > 1 and bool(expected) and bool(actual)
    yield Gap(
        "class_score" if has_ranking else "score",
        abs(ours[worst] - theirs[worst]) / scale,
        f"{name} scores {theirs[worst]:.5g}, not {ours[worst]:.5g}",
    )


def _scores(ranking: Ranking, count: int, min_score: float | None) -> NDArray[Any]:
    """By index. A class that is left out lies at the threshold at most; without one, it was NaN."""
    scores = np.full(count, -np.inf if min_score is None else min_score, float)
    scores[ranking.indices] = ranking.scores
    return scores
