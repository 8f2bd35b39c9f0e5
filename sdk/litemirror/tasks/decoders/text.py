"""A text recognizer that was trained with CTC: a row of scores for each step along the line."""

import itertools
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
from numpy.typing import NDArray

from litemirror._common.settings import Flag, one_of, setting
from litemirror.tasks.answers.text import Text
from litemirror.tasks.decoders.base import LABELS, Decoder, Item


@attrs.frozen(kw_only=True)
class TextDecoder(Decoder):
    """Takes each step's best class, merges repeats, and then drops the ``blank``.

    The ``alphabet`` has a symbol for each other class. One without a symbol is written as "<7>".
    """

    kind: ClassVar[str] = "text"
    answer: ClassVar = Text

    blank: str = setting(one_of("first", "last"), "first")
    alphabet: tuple[str, ...] = setting(
        LABELS, (), Flag("A text recognizer's characters, or a .txt file of them.", "TEXT")
    )

    def decode(self, item: Item) -> str:
        scores = item.output(self.output)
        steps = scores.reshape(-1, scores.shape[-1])
        blank, first_symbol = (0, 1) if self.blank == "first" else (steps.shape[1] - 1, 0)
        merged = (index for index, _ in itertools.groupby(steps.argmax(axis=1).tolist()))
        return "".join(self._symbol(index - first_symbol) for index in merged if index != blank)

    def batch_size(self, outputs: Sequence[NDArray[Any]]) -> int | None:
        """Steps x 1 x classes is one line."""
        main = outputs[self.output]
        return len(main) if main.ndim == 3 and main.shape[1] > 1 else None

    def _symbol(self, place: int) -> str:
        return self.alphabet[place] if place < len(self.alphabet) else f"<{place}>"
