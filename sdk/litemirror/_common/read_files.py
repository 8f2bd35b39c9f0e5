"""The files that a command or a function has read, which it must never replace."""

import contextlib
import os
from collections.abc import Iterator

_by_operation: dict[object, set[tuple[int, int]]] = {}
"""Files go by their device and number, which every path and link to one shares."""


@contextlib.contextmanager
def guarding_inputs() -> Iterator[None]:
    """What any thread reads during this block, or this decorated call, is an input of it."""
    operation = object()
    _by_operation[operation] = set()
    try:
        yield
    finally:
        del _by_operation[operation]


def note_input(path: str | os.PathLike[str]) -> None:
    if _by_operation and (identity := _identity(path)):
        for inputs in list(_by_operation.values()):
            inputs.add(identity)


def is_input(path: str | os.PathLike[str]) -> bool:
    identity = _identity(path)
    return any(identity in inputs for inputs in list(_by_operation.values()))


def _identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
