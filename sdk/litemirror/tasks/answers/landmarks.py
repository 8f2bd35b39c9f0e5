"""The landmarks of one face, hand or body, with how sure it is there, and which hand it is."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
from PIL import Image

from litemirror.tasks.answers.base import Answer, TestRow, Thresholds
from litemirror.tasks.answers.canvas import Canvas, Color
from litemirror.tasks.answers.classes import Category, Classes, read_category
from litemirror.tasks.answers.gaps import Gap, contrast, missing
from litemirror.tasks.answers.keypoints import Keypoint, Keypoints, read_keypoints
from litemirror.tasks.answers.written import Written

HANDS = ("Right", "Left")


@attrs.frozen
class LandmarkResult:
    keypoints: tuple[Keypoint, ...]
    presence: float
    handedness: Category | None


class Landmarks(Answer[LandmarkResult]):
    part = "landmarks"
    in_words = "the landmarks"
    app_type = "LandmarkResult"
    needs_photo = True

    @classmethod
    def parts(cls, value: LandmarkResult) -> dict[str, Any]:
        classes = value.handedness and (value.handedness,)
        return {cls.part: value, "keypoints": value.keypoints, "classes": classes}

    def brief(self) -> str:
        count, presence = len(self.value.keypoints), self.value.presence
        return f"{self.caption()} {count} landmarks, presence {presence:.2f}".lstrip()

    def caption(self) -> str:
        return self._hand.caption()

    def lines(self, top: int) -> Iterator[str]:
        yield self.brief()
        yield from list(self._points.lines(top))[1:]

    def to_dict(self) -> dict[str, Any]:
        classes = self._hand.value or None
        return {**self._points.to_dict(), "classes": classes, "presence": self.value.presence}

    def read(self, written: Written) -> LandmarkResult:
        hand = None
        if self.value.handedness and written.has("classes"):
            listed = attrs.evolve(written, labels=[HANDS]).best_first("classes")
            hand = read_category(listed[0], "score") if listed else None
        return LandmarkResult(read_keypoints(written), float(written.part("presence")), hand)

    def draw(self) -> Image.Image:
        return self._points.draw()

    def overlay(self, canvas: Canvas, color: Color) -> None:
        self._points.overlay(canvas, color)

    def gaps(self, actual: Landmarks, heads: Sequence[Thresholds]) -> Iterator[Gap]:
        ours, theirs = self.value, actual.value
        yield from self._points.gaps(actual._points, heads)
        words = f"the presence is {contrast(theirs.presence, ours.presence, 3)}"
        yield Gap("score", abs(ours.presence - theirs.presence), words)
        if ours.handedness and not theirs.handedness:
            yield missing("the hand", "classes")
        elif ours.handedness and theirs.handedness:
            was, now = _right_hand(ours.handedness), _right_hand(theirs.handedness)
            yield Gap("score", abs(was - now), f"a right hand scores {contrast(now, was, 3)}")

    def test_rows(self) -> Iterator[TestRow]:
        yield [self.value.presence], None
        yield from self._hand.test_rows()
        yield from self._points.test_rows()

    @property
    def _points(self) -> Keypoints:
        return Keypoints(self.value.keypoints, self.placement)

    @property
    def _hand(self) -> Classes:
        return Classes(list(filter(None, [self.value.handedness])), self.placement)


def _right_hand(handedness: Category) -> float:
    """The probability of a right hand. It is NaN for a class that is no hand."""
    return {0: handedness.score, 1: 1 - handedness.score}.get(handedness.index, math.nan)
