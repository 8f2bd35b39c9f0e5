"""Bounds-checked flatbuffer tables. The ``flatbuffers`` library trusts every offset.

A schema is a set of ``Table`` subclasses, whose attributes name the slots::

    class Tensor(Table):
        shape = Numbers(0, "i4")
        name = String(3)

Scalar and vector types are NumPy's codes. Whatever lies outside the file is a ``ModelLoadError``.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from litemirror_signatures.errors import ModelLoadError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_ENTRIES = 1_000_000
"""Tables in one list. Flatbuffers' own verifier allows as many in a whole file."""

_SCALARS = {
    "i1": struct.Struct("<b"),
    "u1": struct.Struct("<B"),
    "u2": struct.Struct("<H"),
    "i4": struct.Struct("<i"),
    "u4": struct.Struct("<I"),
    "i8": struct.Struct("<q"),
    "u8": struct.Struct("<Q"),
    "f4": struct.Struct("<f"),
}

Value = TypeVar("Value")
AnyTable = TypeVar("AnyTable", bound="Table")


def _damaged(cause: str) -> ModelLoadError:
    return ModelLoadError(f"{cause}. Download or export it again.")


class File:
    """The bytes, and an allowance that keeps one pass over them linear in their size.

    Offsets may all point at the same large table, so a small file can claim any amount of work.
    """

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        self._allowance = 8 * len(data) + (1 << 16)

    def claim(self, start: int, size: int) -> None:
        if start < 0 or start + size > len(self.data):
            raise _damaged(
                f"the file is cut short or damaged: it has {len(self.data)} bytes but refers to "
                f"byte {start + size}"
            )
        self._allowance -= size
        if self._allowance < 0:
            raise _damaged(
                f"the file is damaged: it claims far more entries than {len(self.data)} bytes hold"
            )

    def number(self, position: int, code: str) -> Any:
        scalar = _SCALARS[code]
        self.claim(position, scalar.size)
        if position % scalar.size:
            raise _damaged(f"the file is damaged: the number at byte {position} is misaligned")
        return scalar.unpack_from(self.data, position)[0]

    def follow(self, pointer: int) -> int:
        """The position that the offset at ``pointer`` refers to."""
        offset: int = self.number(pointer, "u4")
        if not offset:
            raise _damaged(f"the file is damaged: the offset at byte {pointer} refers to itself")
        return pointer + offset

    def vector(self, pointer: int, item_size: int) -> tuple[int, int]:
        """Where a vector's items start, and how many they are. Pointer 0 is an absent vector."""
        if not pointer:
            return 0, 0
        start = self.follow(pointer)
        count = self.number(start, "u4")
        self.claim(start + 4, count * item_size)
        return start + 4, count

    def pointers(self, pointer: int) -> range:
        """The positions of the offsets in a vector of tables or strings."""
        start, count = self.vector(pointer, 4)
        if count > MAX_ENTRIES:
            raise _damaged(f"the file lists {count} entries; the limit is {MAX_ENTRIES}")
        return range(start, start + 4 * count, 4)

    def text(self, pointer: int) -> str:
        start, size = self.vector(pointer, 1)
        if pointer and self.number(start + size, "u1"):  # Engines read on to the closing NUL.
            raise _damaged(f"the file is damaged: the text at byte {start} has no end")
        return str(self.data[start : start + size], "utf-8", "replace")


class Table:
    """One table in a file. Each field is read when it is first asked for."""

    @classmethod
    def root(cls: type[AnyTable], data: bytes | memoryview) -> AnyTable:
        """The root table, for one pass over the file."""
        return cls(File(data), 0)

    def __init__(self, file: File, pointer: int) -> None:
        self.file = file
        self.position = file.follow(pointer)
        vtable = self.position - file.number(self.position, "i4")
        vtable_size = file.number(vtable, "u2")
        entry_count = max(vtable_size // 2, 2)
        file.claim(vtable, 2 * entry_count)
        _, table_size, *self._offsets = struct.unpack_from(f"<{entry_count}H", file.data, vtable)
        file.claim(self.position, table_size)
        if vtable_size % 2 or max(self._offsets, default=0) > table_size:
            raise _damaged(f"the file is damaged: the table at byte {self.position} is malformed")

    @classmethod
    @functools.cache
    def fields(cls) -> Mapping[str, Field[Any]]:
        """The fields that the schema names."""
        return {name: field for name, field in vars(cls).items() if isinstance(field, Field)}

    def slot_position(self, slot: int) -> int:
        """Where in the file a field stands; 0 if it is absent."""
        offset: int = self._offsets[slot] if slot < len(self._offsets) else 0
        return offset and self.position + offset

    def position_of(self, name: str) -> int:
        """As ``slot_position``, by the field's name."""
        return self.slot_position(self.fields()[name].slot)

    def has(self, name: str) -> bool:
        """Whether the file holds the field at all, be it empty."""
        return name in self.fields() and self.position_of(name) != 0

    def has_unnamed_slots(self) -> bool:
        """Whether the file holds fields beyond the last that the schema names."""
        last = max(field.slot for field in self.fields().values())
        return any(self._offsets[last + 1 :])

    def verify(self) -> None:
        """Check that all which the table refers to lies in the file."""
        for name, field in self.fields().items():
            if not self.slot_position(field.slot):
                continue
            value = getattr(self, name)
            if isinstance(value, Table):
                value.verify()
            elif isinstance(value, Tables):
                for table in value:
                    table.verify()


class Tables(Generic[AnyTable]):
    """A vector of tables, whose indices come from the file and so are checked."""

    def __init__(self, kind: type[AnyTable], file: File, pointers: range) -> None:
        self._kind, self._file, self._pointers = kind, file, pointers

    def __len__(self) -> int:
        return len(self._pointers)

    def __getitem__(self, index: int) -> AnyTable:
        return self._kind(self._file, self._pointers[checked_index(index, len(self))])

    def __iter__(self) -> Iterator[AnyTable]:
        return (self._kind(self._file, pointer) for pointer in self._pointers)


class Field(Generic[Value]):
    """A slot of a table, which reads as an attribute."""

    def __init__(self, slot: int) -> None:
        self.slot = slot

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, table: Table, owner: type) -> Value:
        value = self.read(table, table.slot_position(self.slot))
        vars(table)[self._name] = value  # Later reads find it there, and claim nothing more.
        return value

    def read(self, table: Table, position: int) -> Value:
        """The value at ``position``, which is 0 for an absent field."""
        raise NotImplementedError


class Scalar(Field[Any]):
    def __init__(self, slot: int, code: str, default: int = 0) -> None:
        super().__init__(slot)
        self.code, self.default = code, default

    def read(self, table: Table, position: int) -> Any:
        return table.file.number(position, self.code) if position else self.default


class Choice(Field[str]):
    """A one-byte enum, by its names. A value that is newer than they are reads as "unknown"."""

    def __init__(self, slot: int, names: Sequence[str]) -> None:
        super().__init__(slot)
        self.names = names

    def read(self, table: Table, position: int) -> str:
        code: int = table.file.number(position, "u1") if position else 0
        return self.names[code] if code < len(self.names) else "unknown"

    def code_of(self, name: str) -> int:
        return self.names.index(name) if name in self.names else 0


class Numbers(Field["NDArray[Any]"]):
    """A read-only view of a vector; empty if it is absent."""

    def __init__(self, slot: int, code: str) -> None:
        super().__init__(slot)
        self.code = code

    def read(self, table: Table, position: int) -> NDArray[Any]:
        start, count = table.file.vector(position, _SCALARS[self.code].size)
        return np.frombuffer(table.file.data, "<" + self.code, count, start)


class String(Field[str]):
    """Empty if it is absent."""

    def read(self, table: Table, position: int) -> str:
        return table.file.text(position)


class Strings(Field[list[str]]):
    def read(self, table: Table, position: int) -> list[str]:
        return [table.file.text(pointer) for pointer in table.file.pointers(position)]


class Child(Field["AnyTable | None"]):
    """A table; None if it is absent."""

    def __init__(self, slot: int, kind: type[AnyTable]) -> None:
        super().__init__(slot)
        self.kind = kind

    def read(self, table: Table, position: int) -> AnyTable | None:
        return self.kind(table.file, position) if position else None


class Children(Field[Tables[AnyTable]]):
    """A vector of tables; empty if it is absent."""

    def __init__(self, slot: int, kind: type[AnyTable]) -> None:
        super().__init__(slot)
        self.kind = kind

    def read(self, table: Table, position: int) -> Tables[AnyTable]:
        return Tables(self.kind, table.file, table.file.pointers(position))


class Union(Field["Table | None"]):
    """A table whose kind is told by a tag in the slot before. Other tags give a bare ``Table``."""

    def __init__(self, slot: int, kinds: Mapping[int, type[Table]]) -> None:
        super().__init__(slot)
        self.tag_slot = slot - 1
        self.kinds = kinds

    def tag_of(self, kind: type[Table]) -> int:
        return next(tag for tag, candidate in self.kinds.items() if candidate is kind)

    def read(self, table: Table, position: int) -> Table | None:
        if not position:
            return None
        tag_position = table.slot_position(self.tag_slot)
        tag = table.file.number(tag_position, "u1") if tag_position else 0
        return self.kinds.get(tag, Table)(table.file, position)


def checked_index(index: int, count: int) -> int:
    """``index``, read from the file, once it is known to lie in a list of ``count`` entries."""
    if not 0 <= index < count:
        raise ModelLoadError(f"the file is damaged: it refers to entry {index} of {count}")
    return index
