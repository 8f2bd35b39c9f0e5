"""The lock under which the calls to one interpreter take turns."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from litemirror.engines.forking import watch_forks
from litemirror_signatures.errors import InvokeError, LiteMirrorError, ReentrantCallError

_Result = TypeVar("_Result")


class Turns:
    """One call at a time. It covers all graphs of an interpreter, since they share variables.

    A call from a thread that has the turn already is refused. It comes from a signal handler, and
    would change the tensors under the call that it interrupted.

    Ctrl-C can raise after any call that Python code makes. So the lock is taken inside a ``try``,
    and never released by a method written in Python. A ``with`` would be as safe, but it costs a
    tenth of the time of the smallest models.
    """

    __slots__ = ("__weakref__", "_forked", "busy", "cancelled", "lock")

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.busy = False
        self.cancelled = False
        """Whether the current turn was asked to stop. Each turn begins by clearing it."""
        self._forked = False
        watch_forks(self)

    def take(self, function: Callable[..., _Result], *arguments: object) -> _Result:
        """Call ``function`` as one turn."""
        lock = self.lock
        try:
            lock.acquire()
            if self.busy:
                raise self._refusal()
            try:
                self.busy, self.cancelled = True, False
                return function(*arguments)
            finally:
                self.busy = False
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # Ctrl-C came while this thread waited for the lock.
                pass

    def take_to_read(self, function: Callable[..., _Result], *arguments: object) -> _Result:
        """As ``take``, but allowed within another turn: a tensor can be the data of a write."""
        with self.lock:
            if self.busy and not self._forked:
                return function(*arguments)
            return self.take(function, *arguments)

    def is_cancelled(self) -> bool:
        return self.cancelled

    def after_fork(self) -> None:
        if self.lock.acquire(blocking=False):
            self.lock.release()
        else:  # Its holder stayed behind. Every call is refused, where it would wait for ever.
            self.lock = threading.RLock()
            self.busy = self._forked = True

    def _refusal(self) -> LiteMirrorError:
        if self._forked:
            return InvokeError(
                "the process forked while another thread was in a call to this interpreter, and "
                "that call never ends here; make a new interpreter"
            )
        return ReentrantCallError(
            "the interpreter was called in the middle of another call on the same thread, as a "
            "signal handler does; set a flag in the handler and call it afterwards, or use a "
            "second interpreter"
        )
