"""``compare``: whether two exports of a model give the same answers, and where they part."""

from __future__ import annotations

import bisect
import contextlib
import functools
from collections.abc import Sequence
from concurrent.futures import Executor
from numbers import Real
from typing import TYPE_CHECKING, Any

import attrs

from litemirror._core.assumptions import Assumption
from litemirror.inputs.loading import Preparation
from litemirror.measuring.comparison.inputs import Inputs, read_inputs
from litemirror.measuring.comparison.job import (
    CandidateFailure,
    Comparing,
    Outcome,
    Scoring,
    for_candidate,
)
from litemirror.measuring.comparison.layers import Pairing
from litemirror.measuring.comparison.report import Comparison, Difference, Export
from litemirror.measuring.evaluation import DETECTORS, PathLike
from litemirror.measuring.evaluation.report import Evaluation
from litemirror.measuring.running import Failure, Run, Runner, Subject, check_some_ran
from litemirror.measuring.spreading import spread
from litemirror.measuring.timing import time_graph
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.inference import Labels, TaskSource, infer_task
from litemirror_signatures.errors import InvalidOptionError

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_DIFFERENCES = 100
_SECONDS_OF_TIMING = 0.25
_ROLES = ("reference", "candidate")


def compare(
    reference: ModelSource,
    candidate: ModelSource,
    data: PathLike | Sequence[Any],
    task: TaskSource = None,
    *,
    layers: bool = False,
    executor: Executor | None = None,
    min_agreement: float | None = None,
    candidate_task: TaskSource = None,
    options: InterpreterOptions | None = None,
    images: PathLike | None = None,
    signature: str | None = None,
    labels: Labels = None,
    **preparation: Unpack[Preparation],
) -> Comparison:
    """Run two exports of a model, in any formats, on the same inputs.

    ``data`` is a folder, a COCO file or a list of sources, which each model prepares in its own
    way. ``task`` serves both unless there is a ``candidate_task``. ``layers`` also compares the
    tensors inside two TFLite models. The other arguments are those of ``evaluate``.

    >>> import litemirror as lm
    >>> models = lm.example_path("digits_float.tflite"), lm.example_path("digits.tflite")
    >>> lm.compare(*models, lm.example_path("digits")).agreement
    1.0
    """
    is_share = isinstance(min_agreement, Real) and 0 <= min_agreement <= 1
    if not (min_agreement is None or is_share):
        raise InvalidOptionError(f"min_agreement must be from 0 to 1; got {min_agreement!r}")
    tasks = task, task if candidate_task is None else candidate_task
    infer = functools.partial(
        infer_task, signature=signature, labels=labels, options=options, **preparation
    )
    subjects = [
        Subject(model, infer(model, own_task), options or InterpreterOptions())
        for model, own_task in zip(map(Model.load, (reference, candidate)), tasks, strict=True)
    ]
    for side, other in (0, 1), (1, 0):  # Often only one of the exports packs the labels.
        if subjects[other].labels and not subjects[side].labels:
            with contextlib.suppress(InvalidOptionError):
                spec = infer(subjects[side].model, tasks[side], labels=subjects[other].labels)
                subjects[side] = attrs.evolve(subjects[side], spec=spec)
    _check_comparable(*subjects)
    pairing = Pairing(subjects[0].graph, subjects[1].graph) if layers else None
    inputs = read_inputs(data, images, subjects, tasks)
    _warn_of_guesses(*subjects)

    scorings = [Scoring(scorer.spec, scorer.answer) for scorer in inputs.scorers]
    tally = _Tally(inputs)
    outcomes = spread(Comparing(subjects, scorings, pairing), inputs.items, executor)
    for number, outcome in enumerate(outcomes):
        tally.add(number, outcome)
    check_some_ran(tally.count, tally.failed)

    evaluations = [scorer.evaluation() for scorer in inputs.scorers]
    runs = _sample_runs(subjects, tally.sample)
    exports = list(map(_export, _ROLES, subjects, runs, evaluations or (None, None)))
    agreement = tally.same / tally.count
    candidate_failed = any(isinstance(failure, CandidateFailure) for failure in tally.failed)
    return Comparison(
        ok=min_agreement is None or (agreement >= min_agreement and not candidate_failed),
        count=tally.count,
        agreement=agreement,
        min_agreement=min_agreement,
        reference=exports[0],
        candidate=exports[1],
        differences=tuple(tally.differences),
        layers=pairing.layers(tally.powers) if pairing else (),
        failed=tuple(tally.failed),
        notes=evaluations[0].notes if evaluations else inputs.notes,
    )


class _Tally:
    """Sums up outcomes in the order of the inputs, so that no executor changes a figure."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self.count = self.same = 0
        self.differences: list[Difference] = []
        self.failed: list[Failure] = []
        self.powers: Any = 0
        self.sample: Any = None

    def add(self, number: int, outcome: Outcome | Failure) -> None:
        if isinstance(outcome, Failure):
            self.failed.append(outcome)
            return
        if not self.count:
            _, self.sample = self._inputs.items[number]
        self.count += 1
        self.same += outcome.difference.same
        if outcome.difference.distance or not outcome.difference.same:
            bisect.insort(self.differences, outcome.difference, key=lambda d: (d.same, -d.distance))
            del self.differences[_MOST_DIFFERENCES:]
        if outcome.powers is not None:
            self.powers += outcome.powers
        for scorer, answer in zip(self._inputs.scorers, outcome.answers, strict=True):
            if number < len(scorer.files):
                scorer.add(number, answer)


def _check_comparable(reference: Subject, candidate: Subject) -> None:
    kinds = reference.spec.decoder.kind, candidate.spec.decoder.kind
    if kinds[0] != kinds[1] and not set(kinds) <= set(DETECTORS):
        raise InvalidOptionError(
            f"the reference is read by the {kinds[0]} decoder and the candidate by the {kinds[1]} "
            "decoder. If they are exports of one model, set the decoder's kind in a task file.",
            arguments=("task",),
        )
    counts = reference.class_count, candidate.class_count
    if kinds[0] == "classes" and None not in counts and counts[0] != counts[1]:
        raise InvalidOptionError(
            f"the reference has {counts[0]} classes and the candidate {counts[1]}, so they are "
            "not exports of one model"
        )


def _warn_of_guesses(reference: Subject, candidate: Subject) -> None:
    guesses = {
        guess.message: guess for guess in reference.spec.assumptions + candidate.spec.assumptions
    }
    for message, guess in guesses.items():
        sides = zip(_ROLES, (reference, candidate), strict=True)
        roles = " and the ".join(role for role, side in sides if message in side.spec.assumed)
        Assumption(f"in the {roles}, {message}", guess.arguments).warn()


def _sample_runs(subjects: Sequence[Subject], source: Any) -> tuple[Run, Run]:
    reference, candidate = map(Runner, subjects)
    first = reference.run(source)
    return first, candidate.run(for_candidate(source, first, reference, candidate))


def _export(role: str, subject: Subject, run: Run, evaluation: Evaluation | None) -> Export:
    timing = time_graph(subject.graph, subject.options, run.inputs, None, _SECONDS_OF_TIMING)
    return Export(
        name=subject.model.file_name or role,
        size_bytes=len(subject.model.declaration.content),
        median_ms=timing.median_ms,
        accuracy=evaluation.accuracy if evaluation else None,
        top5_accuracy=evaluation.top5_accuracy if evaluation else None,
        mean_average_precision=evaluation.mean_average_precision if evaluation else None,
        assumed=subject.spec.assumed,
    )
