"""Seeded edits of one field of a real .tflite file, as a careless tool might make them."""

import struct

import numpy as np

from litemirror_signatures.flatbuffer import Child, Numbers, Scalar, Table, Tables, Union
from litemirror_signatures.tflite import schema


def fields_by_name(content):
    """Every field that the file holds, as (table, field), under names such as "Tensor.shape"."""
    found = {}

    def visit(table):
        for name, field in table.fields().items():
            if table.has(name):
                found.setdefault(f"{type(table).__name__}.{name}", []).append((table, field))
                value = getattr(table, name)
                for child in value if isinstance(value, Tables) else [value]:
                    if isinstance(child, Table):
                        visit(child)

    visit(schema.Model.root(content))
    return found


def edit(content, fields, random):
    """A copy with a field left out, changed or shortened, and what was done in words."""
    name = random.choice(sorted(fields))
    table, field = random.choice(fields[name])
    edited = bytearray(content)
    position = table.slot_position(field.slot)
    if isinstance(field, Child | Union) or random.random() < 0.2:
        vtable = table.position - struct.unpack_from("<i", content, table.position)[0]
        struct.pack_into("<H", edited, vtable + 4 + 2 * field.slot, 0)
        return bytes(edited), f"{name} left out"
    if isinstance(field, Scalar):
        value = _change(edited, position, field.code, random)
        return bytes(edited), f"{name} at {position} = {value}"
    vector = table.file.follow(position)
    (length,) = struct.unpack_from("<i", content, vector)
    if isinstance(field, Numbers) and length and random.random() < 0.6:
        item = vector + 4 + random.randrange(length) * np.dtype(field.code).itemsize
        value = _change(edited, item, field.code, random)
        return bytes(edited), f"{name} item at {item} = {value}"
    value = _change(edited, vector, "i4", random)
    return bytes(edited), f"{name} length at {vector} = {value}"


def _change(edited, position, code, random):
    number = np.frombuffer(edited, "<" + code, 1, position)
    old = int(number[0]) if abs(number[0]) < 2**31 else 0
    new = random.choice([old - 1, old + 1, old * 2, 0, 1, -1, random.randrange(220)])
    number[:] = np.int64(new).astype(code)
    return new
