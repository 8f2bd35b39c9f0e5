"""The settings of one recipe or decoder while they are being settled."""

from collections.abc import Mapping
from typing import Any

import attrs

from litemirror._common.assumptions import Assumption
from litemirror.tasks.spec import Origin


@attrs.frozen
class Preprocessing:
    """Settings with which photos are prepared. ``reason`` ends a sentence: "as for YOLO"."""

    reason: str
    settings: Mapping[str, Any]
    origin: Origin = Origin.FAMILY


class Draft:
    """``values`` begin as the given ones, which are never replaced. ``origins`` are the others'."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = given
        self.values = dict(given)
        self.origins: dict[str, Origin] = {}
        self.guesses: list[Assumption] = []

    def settle(self, key: str, value: Any, origin: Origin = Origin.EVIDENCE) -> Any:
        """The setting, which becomes ``value`` if it is still open."""
        if key not in self.values:
            self.values[key], self.origins[key] = value, origin
        return self.values[key]

    def declare(self, key: str, value: Any) -> Any:
        """As ``settle``, with what the model's file says. None leaves the setting open."""
        return self.values.get(key) if value is None else self.settle(key, value, Origin.FILE)

    def guess(self, key: str, value: Any, message: str, origin: Origin = Origin.EVIDENCE) -> Any:
        """As ``settle``, with a value that ``message`` owns up to."""
        if key not in self.values:
            self.guesses.append(Assumption(message, (key,)))
        return self.settle(key, value, origin)
