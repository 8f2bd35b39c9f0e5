"""Any model: no answer but its outputs."""

from typing import Any, ClassVar

import attrs

from litemirror.tasks.answers.outputs import Outputs
from litemirror.tasks.decoders.base import Decoder


@attrs.frozen(kw_only=True)
class RawDecoder(Decoder):
    kind: ClassVar[str] = "raw"
    answer: ClassVar = Outputs

    @property
    def outputs_read(self) -> set[int]:
        return set()

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind}
