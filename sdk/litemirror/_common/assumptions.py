"""The one way in which litemirror says that it guessed."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable

import attrs

from litemirror_signatures.errors import AssumedInputWarning


@attrs.frozen
class Assumption:
    """A guess in words, and the ``arguments`` by which the user can replace it."""

    message: str
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.message

    def warn(self) -> None:
        """Raise an ``AssumedInputWarning``."""
        warn(AssumedInputWarning(self.message, arguments=self.arguments))


def warn_of(guesses: Iterable[Assumption]) -> None:
    for guess in guesses:
        guess.warn()


def warn(warning: Warning) -> None:
    """Issue a warning that points at the line where the user's program called litemirror."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("litemirror."):
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)
