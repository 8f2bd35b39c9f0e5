"""Running a task on files, on all cores, and saving what it gives: ``litemirror run``."""

from __future__ import annotations

import collections
import contextlib
import itertools
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np

from litemirror._core.files import replacing_folder
from litemirror._core.threads import thread_count, usable_cores
from litemirror.interpreter import Interpreter
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.pool import InterpreterPool
from litemirror.tasks.pipeline import Feed, Pipeline
from litemirror.tasks.result import Result
from litemirror.tasks.run_report import InputReport, RunReport, report_answer, shown_part
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import (
    InvalidOptionError,
    LiteMirrorError,
    UnsupportedOperatorError,
)
from litemirror_signatures.packing import pack

Case = Sequence[str]
"""A file's path, or a ``Text``, for each input that the caller gives."""

_SAVED_FILE = re.compile(r"output_\d+(_window_\d+)?\.(npy|bin)|input_\d+_recipe\.json")


class Text(str):
    """A sentence for the model, and no path."""


def sources_of(case: Case) -> tuple[str | Path, ...]:
    """A case as the library takes it, where a ``str`` is a text."""
    return tuple(str(source) if isinstance(source, Text) else Path(source) for source in case)


def run_cases(
    model: Model,
    spec: TaskSpec,
    cases: Sequence[Case],
    options: InterpreterOptions,
    *,
    is_many: bool,
    top: int | None = None,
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
        pool = stack.enter_context(
            InterpreterPool(model, workers, options, signature=spec.signature)
        )
        runner = _Runner(Pipeline(model, spec), pool, options, top, draw)
        stack.callback(runner.stop_saving)
        if is_many:
            yield from pool.apply(
                lambda job: runner.attempt(*job), zip(cases, folders, strict=True)
            )
        else:
            yield runner.run(cases[0], folders[0])


@attrs.define
class _Runner:
    """Runs one case at a time on each of a pool's threads."""

    _pipeline: Pipeline
    _pool: InterpreterPool
    _options: InterpreterOptions
    _top: int | None
    _draw: str | None
    _saving: threading.Lock = attrs.field(factory=threading.Lock, init=False)
    _is_stopped: bool = attrs.field(default=False, init=False)

    def attempt(self, case: Case, folder: Path | None) -> RunReport:
        try:
            return self.run(case, folder)
        except (UnsupportedOperatorError, InvalidOptionError):
            raise  # No file is to blame, and every other would fail alike.
        except LiteMirrorError as error:
            if folder:
                shutil.rmtree(folder, ignore_errors=True)
            return RunReport(_file_of(case), error=str(error))

    def run(self, case: Case, folder: Path | None) -> RunReport:
        spec, answers = self._pipeline.spec, []
        for window, (feed, result) in enumerate(self._results(case)):
            if window == 0:
                inputs = self._describe_inputs(case, feed)
                self._warn_of_guesses(feed)
                if self._draw:
                    _draw(result, spec, self._top, self._draw)
            with self._saving:
                if folder and not self._is_stopped:
                    self._save(folder, feed, result, window)
            answers.append(report_answer(result, spec.decoder, self._top))
        return RunReport(_file_of(case), inputs, answers, spec.assumed)

    def stop_saving(self) -> None:
        """After an error, workers that are still running must not bring the draft back."""
        with self._saving:
            self._is_stopped = True

    def _results(self, case: Case) -> Iterator[tuple[Feed, Result]]:
        pipeline, graph = self._pipeline, self._pipeline.graph
        state = pipeline.first_state()
        sources = sources_of(case)
        if _file_of(case) and pipeline.is_sound(sources[0]):
            # The pool would forget a model's state between windows.
            with Interpreter(graph.model, self._options) as interpreter:
                for feed in pipeline.windows(sources[0]):
                    result = pipeline.run(interpreter, feed, state)
                    state = pipeline.next_state(result.outputs)
                    yield feed, result
            return
        feed = pipeline.prepare(sources)
        inputs = feed.arrays(state)
        arguments = graph.arguments(inputs)
        outputs = self._pool.run(arguments) if graph.signature else self._pool.run(*arguments)
        yield feed, pipeline.decode(inputs, graph.results(outputs), feed.placements)

    def _describe_inputs(self, case: Case, feed: Feed) -> list[InputReport]:
        reports = []
        for source, (place, item) in zip(itertools.cycle(case), feed.prepared.items()):
            tensor = self._pipeline.graph.inputs[place]
            reports.append(
                InputReport(tensor.position, tensor.name, _file_of([source]), item.recipe)
            )
        return reports

    def _warn_of_guesses(self, feed: Feed) -> None:
        """A guess about preparing an input does not matter to a file of the tensor's own values."""
        prepared = {place for place, item in feed.prepared.items() if item.recipe}
        for guess in self._pipeline.spec.assumptions:
            if guess.input is None or guess.input in prepared:
                guess.warn()

    def _save(self, folder: Path, feed: Feed, result: Result, window: int) -> None:
        """Files are named by position, since a tensor's name could be any path."""
        graph = self._pipeline.graph
        folder.mkdir(parents=True, exist_ok=True)
        for place, item in feed.prepared.items():
            if item.recipe and window == 0:
                item.recipe.save(folder / f"input_{graph.inputs[place].position}_recipe.json")
        for tensor, array in zip(graph.outputs, result.outputs, strict=True):
            name = f"output_{tensor.position}" + (f"_window_{window}" if window else "")
            (folder / f"{name}.bin").write_bytes(pack(array))
            unpickled = array.astype(bytes) if array.dtype == object else array
            np.save(folder / f"{name}.npy", unpickled, allow_pickle=False)


def _draw(result: Result, spec: TaskSpec, top: int | None, path: str) -> None:
    from litemirror.tasks.drawing import save_picture

    save_picture(shown_part(result, spec.decoder, top).draw(), path)


def _file_of(case: Case) -> str | None:
    return next((source for source in case if not isinstance(source, Text)), None)


def _folder_names(cases: Sequence[Case]) -> list[str]:
    """Each case's first file, from the folder that holds them all, numbered if it comes again."""
    files = [os.path.abspath(_file_of(case) or "text") for case in cases]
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
