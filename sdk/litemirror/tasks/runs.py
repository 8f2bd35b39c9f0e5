"""Running a task on files, on all cores, and saving what it gives: ``litemirror run``."""

import collections
import contextlib
import os
import queue
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np

from litemirror._core.files import replacing_folder
from litemirror._core.threads import thread_count, usable_cores
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.pool import in_order
from litemirror.tasks.answers.canvas import save_picture
from litemirror.tasks.cases import DataFile, NamedSources
from litemirror.tasks.result import Result
from litemirror.tasks.run_report import InputReport, RunReport, View
from litemirror.tasks.session import Feed, Session
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import (
    InvalidOptionError,
    LiteMirrorError,
    UnsupportedOperatorError,
)
from litemirror_signatures.packing import pack

_SAVED_FILE = re.compile(r"output_\d+(_window_\d+)?\.(npy|bin)|input_\d+_recipe\.json")


def run_cases(
    model: Model,
    spec: TaskSpec,
    cases: Sequence[NamedSources],
    options: InterpreterOptions,
    *,
    is_many: bool,
    view: View,
    output: str | None = None,
    draw: str | None = None,
) -> Iterator[RunReport]:
    """A report for each case, in order. Each case starts with no state.

    Of many cases, a bad one is reported and passed over, and each gets a folder in ``output``.
    """
    # Many files share the cores out between them; one file gets them all.
    workers = min(len(cases), options.num_threads or usable_cores(), usable_cores())
    threads = thread_count(options.num_threads, model.declaration) if workers == 1 else 1
    options = attrs.evolve(options, num_threads=threads)
    with contextlib.ExitStack() as stack:
        folders: Sequence[Path | None] = [None] * len(cases)
        if output:
            draft = stack.enter_context(replacing_folder(output, _is_earlier_result))
            folders = [draft / name for name in _folder_names(cases)] if is_many else [draft]
        job = _Job(view, draw)
        for _ in range(workers):
            session = stack.enter_context(Session(model, spec, options, says_guesses=True))
            if options.isolated:  # After an error nobody reads its answer, and close would wait.
                stack.callback(session.interpreter.cancel)
            job.idle.put(session)
        stack.callback(job.stop_saving)
        if is_many:
            yield from in_order(job.attempt, zip(cases, folders, strict=True), workers)
        else:
            yield job.run(cases[0], folders[0])


def file_of(case: NamedSources) -> str | None:
    return next((source.path for source in case if isinstance(source, DataFile)), None)


@attrs.define
class _Job:
    """Any thread may run a case, on one of the ``idle`` sessions."""

    _view: View
    _draw: str | None
    idle: queue.SimpleQueue[Session] = attrs.field(factory=queue.SimpleQueue, init=False)
    _saving: threading.Lock = attrs.field(factory=threading.Lock, init=False)
    _is_stopped: bool = attrs.field(default=False, init=False)

    def attempt(self, item: tuple[NamedSources, Path | None]) -> RunReport:
        case, folder = item
        try:
            return self.run(case, folder)
        except (UnsupportedOperatorError, InvalidOptionError):
            raise  # No file is to blame, and every other would fail alike.
        except LiteMirrorError as error:
            if folder:
                shutil.rmtree(folder, ignore_errors=True)
            return RunReport(file_of(case), error=str(error))

    def run(self, case: NamedSources, folder: Path | None) -> RunReport:
        session = self.idle.get()
        try:
            session.reset()
            return self._report(session, case, folder)
        finally:
            self.idle.put(session)

    def stop_saving(self) -> None:
        """After an error, workers that are still running must not bring the draft back."""
        with self._saving:
            self._is_stopped = True

    def _report(self, session: Session, sources: NamedSources, folder: Path | None) -> RunReport:
        case, inputs, answers = session.cases.one(sources), [], []
        for window, feed in enumerate(session.feeds(case)):
            result = session.run(feed)
            if window == 0:
                for at, item in feed.prepared.items():
                    tensor, file = session.graph.inputs[at], file_of((case[at],))
                    inputs.append(InputReport(tensor.position, tensor.name, file, item.recipe))
                if self._draw:
                    save_picture(self._view.shown(result).draw(), self._draw)
            with self._saving:
                if folder and not self._is_stopped:
                    _save(folder, session, feed, result, window)
            answers.append(self._view.report(result))
        return RunReport(file_of(sources), inputs, answers, session.spec.assumed)


def _save(folder: Path, session: Session, feed: Feed, result: Result, window: int) -> None:
    """Files are named by position, since a tensor's name could be any path."""
    graph = session.graph
    folder.mkdir(parents=True, exist_ok=True)
    for place, item in feed.prepared.items():
        if item.recipe and window == 0:
            item.recipe.save(folder / f"input_{graph.inputs[place].position}_recipe.json")
    for tensor, array in zip(graph.outputs, result.outputs, strict=True):
        name = f"output_{tensor.position}" + (f"_window_{window}" if window else "")
        (folder / f"{name}.bin").write_bytes(pack(array))
        unpickled = array.astype(bytes) if array.dtype == object else array
        np.save(folder / f"{name}.npy", unpickled, allow_pickle=False)


def _folder_names(cases: Sequence[NamedSources]) -> list[str]:
    """Each case's first file, from the folder that holds them all, numbered if it comes again."""
    files = [os.path.abspath(file_of(case) or "text") for case in cases]
    root = os.path.commonpath([os.path.dirname(file) for file in files])
    names: dict[str, None] = {}
    seen: collections.Counter[str] = collections.Counter()
    for file in files:
        name = first = os.path.relpath(file, root)
        while name in names:
            seen[first] += 1
            name = f"{first}-{seen[first] + 1}"
        names[name] = None
    return list(names)


def _is_earlier_result(entry: Path) -> bool:
    """A file that a run saved, or a folder of nothing else. The user's own files stay."""
    if entry.is_symlink() or not entry.is_dir():
        return bool(_SAVED_FILE.fullmatch(entry.name))
    inner = [path for path in entry.iterdir() if path.name != ".DS_Store"]
    return bool(inner) and all(map(_is_earlier_result, inner))
