"""Bounds-checked tables on the ``flatbuffers`` library, which itself trusts every offset."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import flatbuffers
import numpy as np
from flatbuffers import number_types

from litemirror_signatures.errors import ModelLoadError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_ENTRIES = 1_000_000
"""Tables in one list. Flatbuffers' own verifier allows as many in a whole file."""

_SCALARS = {
    "i1": number_types.Int8Flags,
    "u1": number_types.Uint8Flags,
    "u2": number_types.Uint16Flags,
    "i4": number_types.Int32Flags,
    "u4": number_types.Uint32Flags,
    "i8": number_types.Int64Flags,
    "u8": number_types.Uint64Flags,
    "f4": number_types.Float32Flags,
}


class _File:
    """The bytes, and an allowance that keeps one pass over them linear in their size.

    Offsets may all point at the same large table, so a small file can claim any amount of work.
    """

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        self._allowance = 8 * len(data) + (1 << 16)

    def claim(self, start: int, size: int) -> None:
        if start < 0 or start + size > len(self.data):
            raise ModelLoadError(
                f"the file is cut short or damaged: it has {len(self.data)} bytes but refers to "
                f"byte {start + size}. Download or export it again."
            )
        self._allowance -= size
        if self._allowance < 0:
            raise ModelLoadError(
                f"the file is damaged: it claims far more entries than {len(self.data)} bytes hold"
            )


class Table:
    """One table, read by slot number. Whatever lies outside the file is a ``ModelLoadError``.

    Scalar and vector types are NumPy's codes, such as "i4".
    """

    __slots__ = ("_fields", "_file", "_table")

    @classmethod
    def root(cls, data: bytes | memoryview) -> Table:
        """The root table, for one pass over the file."""
        return cls(_File(data), 0)

    def __init__(self, file: _File, pointer: int) -> None:
        file.claim(pointer, 4)
        self._file = file
        table = self._table = flatbuffers.Table(file.data, 0)
        table.Pos = pointer + table.Get(number_types.UOffsetTFlags, pointer)
        file.claim(table.Pos, 4)
        vtable = table.Pos - table.Get(number_types.SOffsetTFlags, table.Pos)
        file.claim(vtable, 4)
        size = table.Get(number_types.VOffsetTFlags, vtable)
        file.claim(vtable, size)
        self._fields: list[int] = np.frombuffer(file.data, "<u2", size // 2, vtable).tolist()[1:]
        file.claim(table.Pos, self._fields[0] if self._fields else 0)

    def _field(self, slot: int) -> int:
        """The field's position in the file; 0 if it is absent."""
        offset = self._fields[slot + 1] if slot + 1 < len(self._fields) else 0
        return offset and self._table.Pos + offset

    def _vector(self, slot: int, item_size: int) -> tuple[int, int]:
        """Where a vector's items start, and how many they are."""
        pointer = self._field(slot)
        if not pointer:
            return 0, 0
        self._file.claim(pointer, 4)
        start = self._table.Indirect(pointer)
        self._file.claim(start, 4)
        count = self._table.Get(number_types.UOffsetTFlags, start)
        self._file.claim(start + 4, count * item_size)
        return start + 4, count

    def scalar(self, slot: int, code: str, default: Any = 0) -> Any:
        position = self._field(slot)
        if not position:
            return default
        self._file.claim(position, _SCALARS[code].bytewidth)
        return self._table.Get(_SCALARS[code], position)

    def numbers(self, slot: int, code: str) -> NDArray[Any]:
        """A read-only view of a vector; empty if it is absent."""
        start, count = self._vector(slot, _SCALARS[code].bytewidth)
        return np.frombuffer(self._file.data, "<" + code, count, start)

    def string(self, slot: int) -> str:
        """A string; empty if it is absent."""
        return self._text(*self._vector(slot, 1))

    def strings(self, slot: int) -> list[str]:
        start, count = self._entries(slot)
        texts = []
        for pointer in range(start, start + 4 * count, 4):
            position = self._table.Indirect(pointer)
            self._file.claim(position, 4)
            size = self._table.Get(number_types.UOffsetTFlags, position)
            self._file.claim(position + 4, size)
            texts.append(self._text(position + 4, size))
        return texts

    def _text(self, start: int, size: int) -> str:
        self._file.claim(start + size, 1)  # Engines read on to the closing NUL.
        return str(self._file.data[start : start + size], "utf-8", "replace")

    def table(self, slot: int) -> Table | None:
        pointer = self._field(slot)
        return Table(self._file, pointer) if pointer else None

    def _entries(self, slot: int) -> tuple[int, int]:
        start, count = self._vector(slot, 4)
        if count > MAX_ENTRIES:
            raise ModelLoadError(f"the file lists {count} entries; the limit is {MAX_ENTRIES}")
        return start, count

    def tables(self, slot: int) -> Tables:
        """A vector of tables, each read when it is asked for; empty if it is absent."""
        return Tables(self._file, *self._entries(slot))


class Tables:
    """A vector of tables, whose indices come from the file and so are checked."""

    def __init__(self, file: _File, start: int, count: int) -> None:
        self._file, self._start, self._count = file, start, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Table:
        return Table(self._file, self._start + 4 * checked_index(index, self._count))

    def __iter__(self) -> Iterator[Table]:
        return (self[index] for index in range(self._count))


def checked_index(index: int, count: int) -> int:
    """``index``, read from the file, once it is known to lie in a list of ``count`` entries."""
    if not 0 <= index < count:
        raise ModelLoadError(f"the file is damaged: it refers to entry {index} of {count}")
    return index
