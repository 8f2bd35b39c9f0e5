"""Any model: no answer but its outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs

from litemirror.tasks.answers import Answer
from litemirror.tasks.decoders.base import Decoder, Item, Settings
from litemirror.tasks.evidence import Evidence


@attrs.frozen(kw_only=True)
class RawDecoder(Decoder):
    kind: ClassVar[str] = "raw"
    expects: ClassVar[str] = "anything"

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        return True

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        pass

    def decode(self, item: Item) -> Answer:
        return Answer()

    def batch_size(self, outputs: Sequence[Any]) -> None:
        return None

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind}
