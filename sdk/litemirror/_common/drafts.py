"""The hidden folders in which files are written before they take their places.

A draft has the files that are ``new``, and for a moment the ``old`` ones that make way for them.
Its process keeps it locked, so a draft without a lock was left by one that was killed.
"""

import contextlib
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

_PREFIX = ".litemirror-"

committing = threading.Lock()
_open_drafts: set[Path] = set()


@contextlib.contextmanager
def open_draft(parent: Path) -> Iterator[Path]:
    """A draft in an existing folder. It is gone after the block."""
    with contextlib.ExitStack() as stack:
        with _locked(parent, wait=True):  # Until it has its lock, it would look stale.
            draft = Path(stack.enter_context(tempfile.TemporaryDirectory(None, _PREFIX, parent)))
            stack.enter_context(_locked(draft))
        _open_drafts.add(draft)
        stack.callback(_open_drafts.discard, draft)
        (draft / "new").mkdir()
        yield draft


def discard_drafts() -> None:
    """Remove all drafts, for a process that is about to end. None takes its place afterwards."""
    committing.acquire()
    for draft in list(_open_drafts):
        shutil.rmtree(draft, ignore_errors=True)


def is_draft(path: Path) -> bool:
    has_name = re.fullmatch(rf"{re.escape(_PREFIX)}\w{{8}}", path.name) and not path.is_symlink()
    return bool(has_name) and path.is_dir() and set(os.listdir(path)) <= {"new", "old"}


def clear_stale_drafts(parent: Path) -> None:
    """What cannot be cleared, such as another user's draft, is left as it is."""
    with _locked(parent, wait=True):
        for draft in parent.glob(f"{_PREFIX}*"):
            with contextlib.suppress(OSError), _locked(draft) as is_stale:
                if is_stale and is_draft(draft):
                    _put_back(draft)
                    shutil.rmtree(draft)


def files_in(folder: Path) -> list[Path]:
    """At any depth, as paths from the folder."""
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())


def _put_back(draft: Path) -> None:
    """The files that had made way for new ones which never came."""
    for name in files_in(draft / "old") if files_in(draft / "new") else ():
        if not os.path.lexists(draft.parent / name):
            (draft / "old" / name).rename(draft.parent / name)


@contextlib.contextmanager
def _locked(folder: Path, wait: bool = False) -> Iterator[bool]:
    """Whether this process has the folder's lock. Windows and some file systems have none."""
    with contextlib.ExitStack() as stack:
        has_lock = False
        if sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                has_lock = True
        yield has_lock
