"""What a worker of ``compare`` does with one input."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.values import from_floats, to_floats
from litemirror.engines import Settings
from litemirror.measuring.comparison.layers import LayerMeter, Pairing
from litemirror.measuring.comparison.report import Difference
from litemirror.measuring.running import Failure, Run, Runner, Subject
from litemirror.tasks.pipeline import Pipeline
from litemirror.tasks.result import Result
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import LiteMirrorError

if TYPE_CHECKING:
    from numpy.typing import NDArray


@attrs.frozen
class CandidateFailure(Failure):
    """The failure of the candidate on an input that the reference answered."""


@attrs.frozen
class Scoring:
    """The spec with which a scorer has outputs decoded, and what it keeps of the result."""

    spec: TaskSpec
    answer: Callable[[Result], Any]


@attrs.frozen(eq=False)
class Outcome:
    """``answers`` has one for each ``Scoring``, and ``powers`` a row for each pair of layers."""

    difference: Difference
    answers: Sequence[Any]
    powers: NDArray[np.float64] | None


@attrs.frozen
class Comparing:
    """The job. Its items are pairs of a name and a source."""

    subjects: Sequence[Subject]
    scorings: Sequence[Scoring]
    pairing: Pairing | None

    def start(self) -> Callable[[tuple[str, Any]], Outcome | Failure]:
        return _Worker(self).compare


class _Worker:
    def __init__(self, job: Comparing) -> None:
        self._reference, self._candidate = map(Runner, job.subjects)
        self._scorings = [
            (Pipeline(subject.model, scoring.spec), scoring.answer)
            for subject, scoring in zip(job.subjects, job.scorings, strict=False)
        ]
        options = job.subjects[0].options
        settings = Settings(1, options.kernels, options.runtime, ())
        self._meter = job.pairing and LayerMeter(job.pairing, settings)

    def compare(self, item: tuple[str, Any]) -> Outcome | Failure:
        name, source = item
        try:
            first = self._reference.run(source)
        except LiteMirrorError as error:
            return Failure.of(name, error)
        try:
            second = self._candidate.run(
                for_candidate(source, first, self._reference, self._candidate)
            )
        except LiteMirrorError as error:
            return CandidateFailure(name, f"in the candidate, {Failure.of(name, error).error}")

        expected = first.decode(self._reference.pipeline)
        actual = second.decode(self._candidate.pipeline)
        agreement = self._reference.pipeline.spec.decoder.agreement(expected, actual)
        scored = zip((first, second), self._scorings, strict=False)
        return Outcome(
            Difference(name, bool(agreement), agreement.distance, agreement.largest),
            [answer(run.decode(pipeline)) for run, (pipeline, answer) in scored],
            self._meter.measure(first.inputs, second.inputs) if self._meter else None,
        )


def for_candidate(source: Any, run: Run, reference: Runner, candidate: Runner) -> Any:
    """The source, but with the reference's plain values in the candidate's own quantization."""
    if isinstance(source, Mapping):
        return source
    sources = list(source) if isinstance(source, tuple) else [source]
    inputs = reference.pipeline.given_inputs, candidate.pipeline.given_inputs
    if not len(sources) == len(inputs[0]) == len(inputs[1]):
        return source
    rows = zip(run.feed.prepared.values(), *inputs, strict=True)
    for place, (prepared, given, wanted) in enumerate(rows):
        quantized_alike = given.spec.quantization_parameters == wanted.spec.quantization_parameters
        if prepared.recipe is None and not quantized_alike:
            values = to_floats(prepared.array, given.spec, given.label)
            sources[place] = from_floats(values, wanted.spec, wanted.label)
    return tuple(sources)
