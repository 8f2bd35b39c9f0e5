"""Running a task on one input of a data set, where a bad input is noted and passed over."""

from __future__ import annotations

import contextlib
import io
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from litemirror._core.graph_info import GraphInfo
from litemirror.interpreter import Interpreter
from litemirror.model import Model
from litemirror.options import InterpreterOptions
from litemirror.tasks.pipeline import Feed, Pipeline
from litemirror.tasks.result import Result
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import EngineUnavailableError, FileError, LiteMirrorError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FAILURES_SHOWN = 5


@attrs.frozen
class DataFile:
    """A file by the ``path`` that the user knows, which a worker in another folder can open."""

    path: str
    working_folder: str

    def __fspath__(self) -> str:
        return os.path.join(self.working_folder, self.path)


@attrs.frozen
class Failure:
    """An input that was passed over, by its ``path`` or its place in the list, and why."""

    path: str
    error: str

    @classmethod
    def of(cls, name: str, error: LiteMirrorError) -> Failure:
        """The failure of one input. An error that every input would meet is raised instead."""
        if isinstance(error, EngineUnavailableError):
            raise error
        names_the_file = isinstance(error, FileError) and error.path
        return cls(name, str(error) if names_the_file else f"{name}: {error}")


@attrs.frozen
class Subject:
    """A model as it is measured. It pickles."""

    model: Model
    spec: TaskSpec
    options: InterpreterOptions

    @property
    def graph(self) -> GraphInfo:
        return GraphInfo(self.model, self.spec.signature)

    @property
    def labels(self) -> tuple[str, ...]:
        """The decoder's, which are empty for a kind that has no classes."""
        return getattr(self.spec.decoder, "labels", ())

    @property
    def class_count(self) -> int | None:
        """How many scores a classifier gives; None if its file does not say."""
        shape = self.graph.outputs[self.spec.decoder.output].shape
        row = shape[1:] or shape
        return len(self.labels) or (math.prod(row) if row and -1 not in row else None)


@attrs.frozen(eq=False)
class Run:
    """What went into the engine for one source, and what came out."""

    feed: Feed
    inputs: Sequence[NDArray[Any]]
    outputs: Sequence[NDArray[Any]]

    def decode(self, pipeline: Pipeline) -> Result:
        return pipeline.decode(self.inputs, self.outputs, self.feed.placements)


class Runner:
    """A subject's interpreter. Each run starts from the first state, whatever ran before it."""

    def __init__(self, subject: Subject) -> None:
        threads = max(subject.options.num_threads or 1, 1)  # The other cores have their own runner.
        options = attrs.evolve(subject.options, num_threads=threads)
        self.pipeline = Pipeline(subject.model, subject.spec)
        self._interpreter = Interpreter(subject.model, options)
        self._stateful = subject.model.is_stateful

    def run(self, source: Any) -> Run:
        """``source`` is one source or, for several inputs, a tuple or a mapping of them."""
        named = source if isinstance(source, Mapping) else {}
        sources = () if named else source if isinstance(source, tuple) else (source,)
        with _rewinding([*sources, *named.values()]):
            feed = self.pipeline.prepare(sources, named)
        if self._stateful:
            self._interpreter.reset()
        inputs = feed.arrays(self.pipeline.first_state())
        return Run(feed, inputs, self.pipeline.graph.run(self._interpreter, inputs))


def data_files(paths: Sequence[str]) -> list[DataFile]:
    working_folder = os.getcwd()
    return [DataFile(path, working_folder) for path in paths]


def check_some_ran(count: int, failed: Sequence[Failure]) -> None:
    if not count:
        raise FileError(
            f"none of the {len(failed)} input(s) could be used. The first: {failed[0].error}",
            path=failed[0].path,
        )


def failure_lines(failed: Sequence[Failure]) -> Iterator[str]:
    if failed:
        yield f"{len(failed)} input(s) failed, and are left out"
        yield from (f"  {failure.error}" for failure in failed[:_FAILURES_SHOWN])
    if len(failed) > _FAILURES_SHOWN:
        yield f"  and {len(failed) - _FAILURES_SHOWN} more"


@contextlib.contextmanager
def _rewinding(sources: Sequence[Any]) -> Iterator[None]:
    """Leave file objects where they were, for the next model that reads them."""
    files = [source for source in sources if isinstance(source, io.IOBase) and source.seekable()]
    positions = [file.tell() for file in files]
    yield
    for file, position in zip(files, positions, strict=True):
        file.seek(position)
