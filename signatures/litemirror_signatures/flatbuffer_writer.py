"""Writing the tables that ``flatbuffer.py`` reads, under the same names."""

from __future__ import annotations

from typing import Any, NamedTuple

import flatbuffers
import numpy as np

from litemirror_signatures.flatbuffer import Choice, Field, Numbers, Scalar, Table, Union

ALIGNMENT = 64
"""What is written is a multiple of this long, so bytes that follow it stay aligned for kernels."""


class Draft:
    """A table to be written. Fields that are None are left out."""

    def __init__(self, kind: type[Table], **fields: Any) -> None:
        self.kind = kind
        self.fields = {name: value for name, value in fields.items() if value is not None}


class Following(NamedTuple):
    """A table, vector or string at that position of the bytes that will follow the written ones."""

    position: int


def serialize(root: Draft, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder()
    builder.Prep(ALIGNMENT, 0)
    builder.Finish(_write(builder, root), identifier)
    return bytes(builder.Output())


def _write(builder: Any, value: Any) -> int:
    """Returns the value's offset, which the builder counts back from the end of its bytes."""
    if isinstance(value, Following):
        return -value.position
    if isinstance(value, Draft):
        return _write_table(builder, value)
    if isinstance(value, str):
        return int(builder.CreateString(value, errors="backslashreplace"))
    offsets = [_write(builder, item) for item in value]
    builder.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return int(builder.EndVector())


def _write_table(builder: Any, draft: Draft) -> int:
    scalars: list[tuple[int, str, float]] = []
    offsets: dict[int, int] = {}
    for name, value in draft.fields.items():
        field: Field[Any] = draft.kind.fields()[name]
        if isinstance(field, Scalar):
            scalars.append((field.slot, field.code, value))
        elif isinstance(field, Choice):
            scalars.append((field.slot, "u1", field.code_of(value)))
        elif isinstance(field, Numbers) and not isinstance(value, Following):
            offsets[field.slot] = _write_numbers(builder, value, field.code)
        else:
            offsets[field.slot] = _write(builder, value)
        if isinstance(field, Union):
            scalars.append((field.tag_slot, "u1", field.tag_of(value.kind)))

    builder.StartObject(1 + max((field.slot for field in draft.kind.fields().values()), default=-1))
    for slot, offset in offsets.items():
        builder.PrependUOffsetTRelative(offset)
        builder.Slot(slot)
    for slot, code, number in scalars:
        prepend = getattr(builder, f"Prepend{np.dtype(code).name.capitalize()}")
        prepend(number)
        builder.Slot(slot)
    return int(builder.EndObject())


def _write_numbers(builder: Any, values: Any, code: str) -> int:
    if isinstance(values, bytes):
        builder.Prep(16, len(values))  # They may be a flatbuffer, whose numbers must be aligned.
        return int(builder.CreateByteVector(values))
    return int(builder.CreateNumpyVector(np.array(values, code)))
