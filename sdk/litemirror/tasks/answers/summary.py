"""What JSON holds of a mask, a depth map or an image, whose pixels it leaves out."""

import math
from collections.abc import Iterator, Sequence

import attrs

from litemirror.tasks.answers.classes import Category
from litemirror.tasks.answers.gaps import Gap
from litemirror.tasks.answers.written import Written


@attrs.frozen
class Summary:
    """``coverage`` is a mask's, and ``extremes`` are a depth map's least and greatest value."""

    size: tuple[float, float]
    coverage: Sequence[Category] = ()
    extremes: Sequence[float] = ()

    @staticmethod
    def size_in(written: Written) -> tuple[float, float]:
        return float(written.part("width")), float(written.part("height"))

    def size_gaps(self, expected: tuple[int, int], noun: str) -> Iterator[Gap]:
        if self.size != expected:
            theirs, ours = (f"{width:g}x{height:g}" for width, height in (self.size, expected))
            yield Gap("image", math.inf, f"the {noun} has {theirs} pixels, not {ours}")
