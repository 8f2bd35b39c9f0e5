"""Ctrl-C on the command line. Python's own handler cannot run while an engine does."""

import os
import signal
import socket
import threading
import time

from litemirror._common.drafts import discard_drafts

_ENDINGS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]

_PATIENCE = 0.2
"""Seconds for the main thread to come out of the engine and unwind, before it is cut short."""


def end_at_once() -> None:
    """Give Ctrl-C its default action back, which ends the process wherever it is."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def end_without_drafts() -> None:
    """For a command that writes files: remove what is half written, and then end.

    The main thread stops as soon as it runs Python again. A second thread hears of the signal
    even while the main one is in an endless model, and does the rest.
    """
    if threading.current_thread() is not threading.main_thread():
        return
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach())
    for number in _ENDINGS:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _stop)
    threading.Thread(target=_watch, args=(heard,), daemon=True).start()


def _stop(number: int, frame: object) -> None:
    raise SystemExit(128 + number)


def _watch(heard: socket.socket) -> None:
    while (number := heard.recv(1)[0]) not in _ENDINGS:
        pass
    time.sleep(_PATIENCE)
    discard_drafts()
    os._exit(128 + number)
