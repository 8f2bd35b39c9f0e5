"""Running a task on files, on all cores, and saving what it gives: ``litemirror run``."""

import contextlib
import queue
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from litemirror._core.files import Writing, writing
from litemirror._core.threads import thread_count, usable_cores
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.pool import in_order
from litemirror.tasks.answers.canvas import encoded
from litemirror.tasks.cases import DataFile, NamedSources
from litemirror.tasks.run_report import InputReport, RunReport, View
from litemirror.tasks.saved_results import folder_names, replaced_files, save_result
from litemirror.tasks.session import Session
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import (
    InvalidOptionError,
    LiteMirrorError,
    UnsupportedOperatorError,
)

if TYPE_CHECKING:
    from litemirror.tasks.timeline import Timeline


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
        files = stack.enter_context(writing())
        outdated: list[Path] = []
        draft = files.folder(output, lambda: outdated) if output else None
        names = folder_names([file_of(case) or "text" for case in cases]) if is_many else ["."]
        folders = [draft and draft / name for name in names]
        job = _Job(view, files, draw)
        for _ in range(workers):
            session = stack.enter_context(Session(model, spec, options, says_guesses=True))
            if options.isolated:  # After an error nobody reads its answer, and close would wait.
                stack.callback(session.cancel)
            job.idle.put(session)
        stack.callback(job.stop_saving)
        if is_many:
            yield from in_order(job.attempt, zip(cases, folders, strict=True), workers)
        else:
            yield job.run(cases[0], folders[0])
        if output and draft:
            saved = [name for name in names if (draft / name).exists()]
            outdated += replaced_files(Path(output), draft, saved, is_whole=saved == names)


def _timeline() -> "Timeline":
    from litemirror.tasks.timeline import Timeline  # Its libraries are slow to import.

    return Timeline()


def file_of(case: NamedSources) -> str | None:
    return next((source.path for source in case if isinstance(source, DataFile)), None)


@attrs.define
class _Job:
    """Any thread may run a case, on one of the ``idle`` sessions."""

    _view: View
    _files: Writing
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
        timeline = _timeline() if self._draw and session.is_sound(case) else None
        for window, feed in enumerate(session.feeds(case)):
            result = session.run(feed)
            if timeline:
                timeline.add(result)
            if window == 0:
                for at, item in feed.prepared.items():
                    tensor, file = session.graph.inputs[at], file_of((case[at],))
                    inputs.append(InputReport(tensor.position, tensor.name, file, item.recipe))
                if self._draw and not timeline:
                    picture = self._view.shown(result).draw()
                    self._files.file(self._draw, encoded(picture, self._draw))
            with self._saving:
                if folder and not self._is_stopped:
                    save_result(folder, session.graph, feed, result, window)
            answers.append(self._view.report(result))
        if self._draw and timeline:
            picture = timeline.draw(sources[0], inputs[0].recipe)
            self._files.file(self._draw, encoded(picture, self._draw))
        return RunReport(file_of(sources), inputs, answers, session.spec.assumed)
