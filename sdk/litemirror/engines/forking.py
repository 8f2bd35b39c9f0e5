"""A forked process inherits an engine's thread pool without its threads.

Some engines then wait for them for ever, as they run or as they are freed.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from typing import Protocol

from litemirror_signatures.errors import InvokeError


class ForkAware(Protocol):
    def after_fork(self) -> None:
        """Called in the child process, which has only the thread that forked."""


_watchers: weakref.WeakSet[ForkAware] = weakref.WeakSet()


def watch_forks(watcher: ForkAware) -> None:
    """Have ``after_fork`` called after every fork, for as long as ``watcher`` lives."""
    _watchers.add(watcher)


def _tell_watchers() -> None:
    for watcher in list(_watchers):
        watcher.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_tell_watchers)


class Threads:
    """Whether an engine has started threads, and whether a fork has lost them since."""

    def __init__(self, started: bool) -> None:
        self.started = started
        self.lost = False
        watch_forks(self)

    def after_fork(self) -> None:
        self.lost = self.started


def forked_error() -> InvokeError:
    return InvokeError(
        "this interpreter was made before the process forked, and its engine's threads stayed "
        "behind; call reset() or make a new interpreter"
    )


def native_thread_ids() -> set[str]:
    """The threads of this process, those of engines included. Only Linux tells them."""
    try:
        return set(os.listdir("/proc/self/task"))
    except OSError:
        return set()


def leak(native: object) -> None:
    """Keep an object that cannot be freed safely from ever being freed."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(native))
