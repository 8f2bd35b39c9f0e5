"""Lists whose items wait in a temporary file, so that a long video's answers take no memory."""

import array
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import Any, TypeVar

_Item = TypeVar("_Item")

_BYTES_IN_MEMORY = 1 << 22


class Spool:
    """One nameless file for any number of lists and threads. It goes with the last list."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def store(self, item: object) -> int:
        """Returns the offset at which to load it."""
        content = pickle.dumps(item)
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(content)
        return offset

    def load(self, offset: int) -> Any:
        with self._lock:
            self._file.seek(offset)
            return pickle.load(self._file)


class SpooledList(Sequence[_Item]):
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._offsets = array.array("q")

    def append(self, item: _Item) -> None:
        self._offsets.append(self._spool.store(item))

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: Any) -> Any:
        return self._spool.load(self._offsets[index])
