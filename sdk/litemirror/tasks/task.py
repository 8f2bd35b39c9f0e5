"""Running a model from its sources to its answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from litemirror._core.assumptions import warn_of
from litemirror.inputs.files import is_file
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.cases import Case
from litemirror.tasks.inference import TaskSource, infer_task
from litemirror.tasks.result import Result
from litemirror.tasks.session import Session
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import InvalidOptionError


class Task:
    """A model with its spec: it prepares sources, runs, and decodes the outputs.

    ``spec`` is a ``TaskSpec``, a task file's path or its dict. What it leaves out comes from the
    model, and each guess gives an ``AssumedInputWarning``. The keywords are those of
    ``infer_task``, such as ``labels`` and ``min_score``. Any thread may call ``run``.

    >>> import litemirror as lm
    >>> task = lm.Task(lm.example_path("digits.tflite"))
    >>> task.run(lm.example_path("digit_7.png")).classes[0].label
    'seven'
    """

    def __init__(
        self,
        model: ModelSource,
        spec: TaskSource = None,
        options: InterpreterOptions | None = None,
        **settings: Any,
    ) -> None:
        loaded = Model.load(model)
        spec = infer_task(loaded, spec, options=options, **settings)
        warn_of(spec.assumptions)
        self._session = Session(loaded, spec, options)

    @property
    def model(self) -> Model:
        """What the model declares."""
        return self._session.graph.model

    @property
    def spec(self) -> TaskSpec:
        """The complete spec."""
        return self._session.spec

    def run(self, /, *sources: Any, **named: Any) -> Result:
        """The answer for a source for each input, by position or by name, but for the state.

        State carries on from one run to the next until ``reset``.
        """
        return self._run(self._session.cases.bind(sources, named))

    def stream(self, source: Any, *, hop: float | None = None) -> Iterator[Result]:
        """A result for each window of a sound, or for each of an iterable of frames.

        Windows begin ``hop`` seconds apart, and by default follow one another. A frame is a
        source or, for several inputs, a tuple or a mapping of them.
        """
        session = self._session
        sound = dict.fromkeys(session.cases.tensors, source)
        if session.is_sound(sound):
            return map(session.run, session.feeds(sound, hop))
        if hop is not None or is_file(source) or not isinstance(source, Iterable):
            raise InvalidOptionError(
                "stream takes a sound, perhaps with a hop, or an iterable of frames; for one "
                "source, use run"
            )
        return map(self._run, map(session.cases.one, source))

    def reset(self) -> None:
        """Forget all state: the outputs that are fed back, and the model's own variables."""
        self._session.reset()

    def cancel(self) -> None:
        """Stop the run that an isolated engine is in, from any thread."""
        self._session.interpreter.cancel()

    def close(self) -> None:
        """Free the engine now. Further runs raise ``ClosedError``."""
        self._session.close()

    def __enter__(self) -> Task:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Task {self.spec.decoder.kind} of {self.model!r}>"

    def _run(self, case: Case) -> Result:
        return self._session.run(self._session.prepare(case))
