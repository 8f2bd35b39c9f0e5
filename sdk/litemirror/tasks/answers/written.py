"""The JSON in which an app has written its answer. It is untrusted."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs

Labels = Sequence[Sequence[str]]
"""The labels of each of a decoder's heads."""


class MissingPartError(Exception):
    """The answer lacks the key that is the argument. That is the app's fault, not the file's."""


class WrongLabel(NamedTuple):
    """A ``label`` that is not the one which the task's ``labels`` have for that class."""

    class_index: int
    label: str
    labels: Sequence[str]

    def fits(self, index: int) -> bool:
        """Whether it is the label of that class, however Unicode spells it and in any case."""
        if index not in range(len(self.labels)):
            return False
        ours, theirs = (
            unicodedata.normalize("NFC", label).strip().lower()
            for label in (self.labels[index], self.label)
        )
        return ours == theirs


@attrs.frozen
class Written:
    """One JSON object. The objects in it share its ``wrong_labels``, which grow as it is read.

    ``first_index`` is the number that the app is taken to give to class 0.
    A value of the wrong form raises ``KeyError``, ``TypeError`` or ``ValueError``.
    """

    data: Mapping[str, Any]
    labels: Labels
    second_labels: Labels = ()
    first_index: int = 0
    wrong_labels: list[WrongLabel] = attrs.Factory(list)

    def has(self, key: str) -> bool:
        return self.data.get(key) is not None

    def part(self, key: str) -> Any:
        if not self.has(key):
            raise MissingPartError(key)
        return self.data[key]

    def number(self, key: str) -> float:
        try:
            return float(self.data[key])
        except (TypeError, ValueError):
            raise ValueError(f"{key} must be a number; got {self.data[key]!r:.50}") from None

    def optional_number(self, key: str) -> float | None:
        return self.number(key) if self.has(key) else None

    def object(self, key: str) -> Written:
        if not isinstance(self.part(key), Mapping):
            raise ValueError(f"{key} must be an object")
        return attrs.evolve(self, data=self.data[key])

    def objects(self, key: str) -> list[Written]:
        items = self.part(key)
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ValueError(f"{key} must be a list of objects")
        return [attrs.evolve(self, data=item) for item in items]

    def best_first(self, key: str) -> list[Written]:
        """The objects of a list, by their scores."""
        return sorted(self.objects(key), key=lambda item: -item.number("score"))

    def second_stage(self) -> Written:
        """A detection's ``result``."""
        return attrs.evolve(self.object("result"), labels=self.second_labels, first_index=0)

    def check_label(self, index: int, label: str | None, labels: Sequence[str]) -> None:
        """Note a label that is not its class's. Either side may have none."""
        if label and index in range(len(labels)) and labels[index]:
            named = WrongLabel(index, label, labels)
            if not named.fits(index):
                self.wrong_labels.append(named)
