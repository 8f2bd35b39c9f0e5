"""The program of an isolated engine's process: it calls the engine as the parent asks."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
import tempfile

from litemirror.engines import Engine, Settings, open_engine
from litemirror_signatures.declaration import Declaration

if sys.platform == "win32":
    import threading
    from multiprocessing.connection import PipeConnection as Connection

    def _exit_when_closed(lifeline: int) -> None:
        def watch() -> None:
            with contextlib.suppress(EOFError, OSError):
                Connection(lifeline, writable=False).recv_bytes()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()

else:
    import ctypes
    import fcntl
    import signal
    from multiprocessing.connection import Connection

    def _exit_when_closed(lifeline: int) -> None:
        """By a signal and C's ``_exit``, because no Python code can run while MNN does."""
        libc = ctypes.CDLL(None)
        libc.signal(signal.SIGIO, libc["_exit"])
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGIO])
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        if Connection(os.dup(lifeline)).poll():  # It closed before the signal was set up.
            sys.exit()


class _Host:
    """Holds the engine, which a "load" request replaces."""

    def __init__(self) -> None:
        self._engine: Engine | None = None

    def answer(self, requests: list[bytes]) -> tuple[list[object], Exception | None]:
        """The result of each request, as far as the first error, and that error."""
        results: list[object] = []
        try:
            for request in requests:
                method, arguments = pickle.loads(request)
                function = self._load if method == "load" else getattr(self._engine, method)
                results.append(function(*arguments))
        except Exception as error:
            return results, error
        return results, None

    def _load(self, scratch: str, adapter: str, model: Declaration, settings: Settings) -> None:
        tempfile.tempdir = scratch
        self._engine = None  # Two copies of a large model may not fit.
        try:
            self._engine = open_engine(adapter, model, settings)
        finally:
            tempfile.tempdir = None  # The parent removes the folder.


def serve(requests_handle: int, replies_handle: int, lifeline: int) -> None:
    """Answer requests until the parent is gone."""
    _exit_when_closed(lifeline)
    requests = Connection(requests_handle, writable=False)
    replies = Connection(replies_handle, readable=False)
    host = _Host()
    with contextlib.suppress(EOFError, OSError):
        while True:
            reply = host.answer(requests.recv())
            replies.send_bytes(pickle.dumps(reply, pickle.HIGHEST_PROTOCOL))
