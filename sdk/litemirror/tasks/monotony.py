"""Noticing that a classifier gives nearly one answer, whatever it is shown."""

from collections import Counter
from collections.abc import Hashable
from typing import TypeVar

_Class = TypeVar("_Class", bound=Hashable)

_MIN_INPUTS = 8
_NEARLY_ALL = 0.9


def lone_answer(answers: Counter[_Class]) -> _Class | None:
    """The class that nearly all of enough inputs got, if there is one."""
    if answers.total() < _MIN_INPUTS:
        return None
    ((answer, count),) = answers.most_common(1)
    return answer if count >= _NEARLY_ALL * answers.total() else None


def monotony_note(name: str, is_searchable: bool) -> str:
    note = (
        f"nearly every input got the answer {name!r}, as when a model is fed the wrong range of "
        "values"
    )
    if is_searchable:
        return (
            f"{note}. With labelled data, litemirror task MODEL --search DATA finds the right one"
        )
    return note
