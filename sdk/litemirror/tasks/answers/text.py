"""A line of text that a model has read. Two agree if they are equal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from PIL import Image

from litemirror.tasks.answers.base import Answer, TestRow, Thresholds
from litemirror.tasks.answers.gaps import Gap
from litemirror.tasks.answers.written import Written

_DRAWN_CHARACTERS = 80


class Text(Answer[str]):
    part = "text"
    in_words = "the text"
    app_type = "String"

    def lines(self, top: int) -> Iterator[str]:
        yield f'text "{self.value}"'

    def caption(self) -> str:
        """Pillow's own font has Latin letters alone."""
        shown = self.value[:_DRAWN_CHARACTERS]
        return '"' + "".join(char if " " <= char <= "~" else "?" for char in shown) + '"'

    def read(self, written: Written) -> str:
        """What is over twice as long as the right text is cut, since it is wrong in any case."""
        return str(written.part("text"))[: 2 * len(self.value) + _DRAWN_CHARACTERS]

    def draw(self) -> Image.Image:
        return self.captioned()

    def gaps(self, actual: Text, heads: Sequence[Thresholds]) -> Iterator[Gap]:
        if edits := edit_distance(self.value, actual.value):
            words = f"the text is {actual.value!r:.100}, not {self.value!r:.100}"
            yield Gap("text", edits / max(len(self.value), 1), words)

    def test_rows(self) -> Iterator[TestRow]:
        yield [len(self.value.encode(errors="replace"))], self.value


def edit_distance(first: str, second: str) -> int:
    """The fewest characters to insert, delete or replace, after Levenshtein."""
    above = list(range(len(second) + 1))
    for number, ours in enumerate(first, 1):
        row = [number]
        for at, theirs in enumerate(second):
            row.append(min(above[at + 1] + 1, row[at] + 1, above[at] + (ours != theirs)))
        above = row
    return above[-1]
