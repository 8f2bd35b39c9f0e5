"""Two rankings: the same best class, up to ties, and close scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from litemirror.tasks.agreement.gaps import Gap
from litemirror.tasks.answers import Category, name_of

if TYPE_CHECKING:
    from litemirror.tasks.decoders import Decoder


def class_gaps(
    decoder: Decoder, expected: Sequence[Category], actual: Sequence[Category]
) -> Iterator[Gap]:
    """Where all scores are close, classes can only change places with those that they tie with."""
    for number, head in enumerate((decoder, *getattr(decoder, "other_heads", ()))):
        ours = [category for category in expected if category.head == number]
        theirs = [category for category in actual if category.head == number]
        yield from _head_gaps(ours, theirs, getattr(head, "min_score", None))


def _head_gaps(
    expected: Sequence[Category], actual: Sequence[Category], min_score: float | None
) -> Iterator[Gap]:
    categories = {category.index: category for category in (*actual, *expected)}
    if not categories:
        return
    # A class that is left out lies at the threshold at most. Without one, its score was NaN.
    left_out = dict.fromkeys(categories, float("-inf") if min_score is None else min_score)
    ours = left_out | {category.index: category.score for category in expected}
    theirs = left_out | {category.index: category.score for category in actual}
    scale = max([1, *(abs(category.score) for category in expected)])  # Logits are larger than 1.

    if expected and actual and expected[0].index != actual[0].index:
        best, other = expected[0].index, actual[0].index
        lead = max(ours[best] - ours[other], theirs[other] - theirs[best])
        words = f"the best class is {name_of(actual[0])}, not {name_of(expected[0])}"
        yield Gap("lead", lead / scale, words)

    worst = max(categories, key=lambda index: abs(ours[index] - theirs[index]))
    has_ranking = len(categories) > 1 and bool(expected) and bool(actual)
    yield Gap(
        "class_score" if has_ranking else "score",
        abs(ours[worst] - theirs[worst]) / scale,
        f"{name_of(categories[worst])} scores {theirs[worst]:.5g}, not {ours[worst]:.5g}",
    )
