"""A forked process inherits an engine's thread pool without its threads.

Some engines then wait for them for ever, as they run or as they are freed.
"""

from __future__ import annotations

import ctypes
import os

from litemirror_signatures.errors import InvokeError


class Threads:
    """The threads of one engine, and the process in which they live."""

    def __init__(self, count: int) -> None:
        self._process = os.getpid() if count > 1 else None

    @property
    def lost(self) -> bool:
        return self._process is not None and self._process != os.getpid()

    def check(self) -> None:
        if self.lost:
            raise InvokeError(
                "this interpreter was made before the process forked, and its engine would wait "
                "for ever on the lost threads; call reset() or make a new interpreter"
            )


def leak(native: object) -> None:
    """Keep an object that cannot be freed safely from ever being freed."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(native))
