"""Opening the files that a command or a function reads, which it must never replace."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator
from typing import IO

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


def open_input(path: str | os.PathLike[str]) -> IO[bytes]:
    """A device, or a pipe without a writer, raises ``OSError`` where ``open`` would hang."""
    mode = os.stat(path).st_mode
    if stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
        raise OSError(0, "it is a device, not a file")
    if not stat.S_ISFIFO(mode) or os.name == "nt":
        return open(path, "rb")
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    pipe = io.BufferedReader(io.FileIO(descriptor))
    if not pipe.peek(1):
        pipe.close()
        raise OSError(0, "it is a pipe that nothing writes to")
    return pipe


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
