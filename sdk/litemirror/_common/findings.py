"""What the porting checks report."""

from __future__ import annotations

import attrs


@attrs.frozen
class Finding:
    """One problem: ``cause`` is a word for programs, ``message`` what to do about it.

    ``verify_golden`` also sets ``side`` ("input" or "output") and the dump's ``file``.
    """

    cause: str
    message: str
    side: str | None = None
    file: str | None = None

    def __str__(self) -> str:
        return f"{self.cause}: {self.message}"
