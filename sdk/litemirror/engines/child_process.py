"""The parent's side of an isolated engine's process: starting it, asking it and ending it."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any

from litemirror.engines.forking import watch_forks
from litemirror.engines.signals import reraise_from_handler
from litemirror_signatures.errors import (
    EngineCrashedError,
    EngineUnavailableError,
    InvokeCancelledError,
)

# multiprocessing's own processes would either fork or import the user's script again.
_PROGRAM = """
import sys
handles, sys.path[:] = sys.argv[1:4], sys.argv[4:]
from litemirror.engines.child_main import serve
serve(*map(int, handles))
"""

_Reply = tuple[list[Any], Exception | None]

_POLL_SECONDS = 0.02
"""How long a cancellation may go unnoticed. A reply is noticed at once."""


class ChildProcess:
    """One child, which answers one request at a time and ends when this object is dropped.

    It also ends when the lifeline closes. That is a pipe on which nothing is ever sent, and which
    the system closes however the parent dies.
    """

    def __init__(self, model_name: str, is_cancelled: Callable[[], bool]) -> None:
        self._model_name = model_name
        self._is_cancelled = is_cancelled
        self.is_ready = True
        """Whether the child runs and owes no reply."""
        self.is_inherited = False
        """Whether it belongs to the process from which this one was forked."""
        try:
            child_requests, self._requests = multiprocessing.Pipe(duplex=False)
            self._replies, child_replies = multiprocessing.Pipe(duplex=False)
            child_lifeline, lifeline = multiprocessing.Pipe(duplex=False)
            with child_requests, child_replies, child_lifeline:
                self._process = _start([child_requests, child_replies, child_lifeline])
        except OSError as error:
            raise EngineUnavailableError(
                f"cannot start a process for the isolated engine: {error}"
            ) from None
        self._pipes = self._requests, self._replies, lifeline
        self._end = weakref.finalize(self, _end, self._process, self._pipes)
        watch_forks(self)

    @property
    def owes_reply(self) -> bool:
        return self._end.alive and not self.is_ready

    def ask(self, requests: Sequence[bytes], timeout: float) -> list[Any]:
        """The child's result for each request, or its first error raised.

        Whatever else interrupts this ends the child, whose reply would be taken for the next one.
        """
        self.is_ready = False
        try:
            results, error = self._exchange(requests, timeout)
        except BaseException:
            self.stop()
            raise
        self.is_ready = True
        if error is not None:
            raise error
        return results

    def stop(self) -> None:
        self.is_ready = False
        self._end()

    def after_fork(self) -> None:
        """Leave the child to its own parent, whose death it must still notice."""
        self.is_ready = False
        if self._end.detach():  # It was still running.
            self.is_inherited = True
        self._process.poll()  # Popen finds that it is not ours, and will not warn of it.
        for pipe in self._pipes:
            pipe.close()

    def _exchange(self, requests: Sequence[bytes], timeout: float) -> _Reply:
        try:
            self._requests.send(requests)
            self._wait_for_reply(timeout)
            reply: _Reply = self._replies.recv()
        except (EOFError, OSError) as error:
            reraise_from_handler(error)
            raise self._crash() from None
        return reply

    def _wait_for_reply(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not self._replies.poll(min(_POLL_SECONDS, timeout)):
            if self._is_cancelled():
                raise InvokeCancelledError(f"the call to {self._model_name} was cancelled")
            if time.monotonic() >= deadline:
                raise InvokeCancelledError(
                    f"{self._model_name} was stopped at its timeout of {timeout:g} s: it is "
                    "slower than that, or it never ends",
                    timeout=timeout,
                    arguments=("timeout",),
                )

    def _crash(self) -> EngineCrashedError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)  # Or the kill would hide how it ended.
        self.stop()
        code = self._process.returncode
        cause = f"exit status {code}"
        if code < 0:
            cause = f"signal {-code}, {signal.strsignal(-code)}"
        return EngineCrashedError(
            f"the engine crashed on {self._model_name} ({cause}): the model is damaged, an input "
            "is beyond what it can take, or memory ran out",
            exit_code=code,
        )


def _start(pipes: Sequence[Connection]) -> subprocess.Popen[bytes]:
    handles = [pipe.fileno() for pipe in pipes]
    search_path = [os.path.abspath(entry) for entry in sys.path]
    command = [sys.executable, "-c", _PROGRAM, *map(str, handles), *search_path]
    # Either way the terminal's Ctrl-C reaches only the parent, which decides what to stop.
    if sys.platform == "win32":
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        return subprocess.Popen(
            command,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, pass_fds=handles, start_new_session=True
    )


def _end(process: subprocess.Popen[bytes], pipes: Sequence[Connection]) -> None:
    process.kill()
    process.wait()
    for pipe in pipes:
        pipe.close()
