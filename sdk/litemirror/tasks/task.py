"""Running a model from its sources to its answer."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from litemirror.inputs.files import is_file
from litemirror.interpreter import Interpreter
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.inference import TaskSource, infer_task
from litemirror.tasks.pipeline import Feed, Pipeline
from litemirror.tasks.result import Result
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import InvalidOptionError


class Task:
    """A model with its spec: it prepares sources, runs, and decodes the outputs.

    ``spec`` is a ``TaskSpec``, a task file's path or its dict. What it leaves out comes from the
    model, and each guess gives an ``AssumedInputWarning``. Any thread may call ``run``.

    >>> import litemirror as lm
    >>> task = lm.Task(lm.example_path("digits.tflite"))
    >>> task.run(lm.example_path("digit_7.png")).classes[0].label
    'seven'
    """

    def __init__(
        self, model: ModelSource, spec: TaskSource = None, options: InterpreterOptions | None = None
    ) -> None:
        self._interpreter = Interpreter(model, options)
        self._pipeline = Pipeline(self.model, infer_task(self.model, spec, options=options))
        self._state = self._pipeline.first_state()
        self._lock = threading.RLock()
        for assumption in self.spec.assumptions:
            assumption.warn()

    @property
    def model(self) -> Model:
        """What the model declares."""
        return self._interpreter.model

    @property
    def spec(self) -> TaskSpec:
        """The complete spec."""
        return self._pipeline.spec

    def run(self, /, *sources: Any, **named: Any) -> Result:
        """The answer for a source for each input, by position or by name, but for the state.

        State carries on from one run to the next until ``reset``.
        """
        return self._run(self._pipeline.prepare(sources, named))

    def stream(self, source: Any, *, hop: float | None = None) -> Iterator[Result]:
        """A result for each window of a sound, or for each of an iterable of frames.

        Windows begin ``hop`` seconds apart, and by default follow one another. A frame is a
        source or, for several inputs, a tuple or a mapping of them.
        """
        if self._pipeline.is_sound(source):
            return map(self._run, self._pipeline.windows(source, hop))
        if hop is not None or is_file(source) or not isinstance(source, Iterable):
            raise InvalidOptionError(
                "stream takes a sound, perhaps with a hop, or an iterable of frames; for one "
                "source, use run"
            )
        return map(self._run_frame, source)

    def reset(self) -> None:
        """Forget all state: the outputs that are fed back, and the model's own variables."""
        with self._lock:
            self._state = self._pipeline.first_state()
            if self.model.is_stateful:
                self._interpreter.reset()

    def cancel(self) -> None:
        """Stop the run that an isolated engine is in, from any thread."""
        self._interpreter.cancel()

    def close(self) -> None:
        """Free the engine now. Further runs raise ``ClosedError``."""
        self._interpreter.close()

    def __enter__(self) -> Task:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Task {self.spec.decoder.kind} of {self.model!r}>"

    def _run_frame(self, frame: Any) -> Result:
        if isinstance(frame, Mapping):
            return self.run(**frame)
        return self.run(*frame) if isinstance(frame, tuple) else self.run(frame)

    def _run(self, feed: Feed) -> Result:
        with self._lock:
            result = self._pipeline.run(self._interpreter, feed, self._state)
            self._state = self._pipeline.next_state(result.outputs)
        return result
