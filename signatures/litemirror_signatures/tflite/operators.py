"""TFLite's builtin operators: their names, and the first release that has each version."""

from __future__ import annotations

import functools
import os


@functools.cache
def _table() -> dict[str, tuple[int, dict[int, str]]]:
    path = os.path.join(os.path.dirname(__file__), "operators.tsv")
    with open(path, encoding="utf-8") as file:
        rows = [line.split() for line in file][1:]
    return {
        name: (int(code), {int(cell.split("=")[0]): cell.split("=")[1] for cell in releases})
        for code, name, *releases in rows
    }


def builtin_name(code: int) -> str:
    """The operator's name; ``BUILTIN_<code>`` for one that is newer than the table."""
    return next((name for name, row in _table().items() if row[0] == code), f"BUILTIN_{code}")


def first_release(name: str, version: int | None) -> str | None:
    """The first TensorFlow Lite release with that operator version; None if none is recorded."""
    return _table()[name][1].get(version or 1) if name in _table() else None
