"""What a worker of ``compare`` does with one input."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror.measuring.comparison.feeding import input_notes, run_both
from litemirror.measuring.comparison.layers import LayerMeter, Pairing
from litemirror.measuring.comparison.outputs import in_layout_of, saturation_notes
from litemirror.measuring.comparison.report import Difference
from litemirror.measuring.running import Failure, MeasuredModel
from litemirror.options import engine_settings
from litemirror.tasks.answers.base import Severity
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.result import Result, agreement
from litemirror.tasks.session import Run, Session
from litemirror_signatures.errors import LiteMirrorError

ROLES = ("reference", "candidate")


@attrs.frozen
class CandidateFailure(Failure):
    """The failure of the candidate on an input that the reference answered."""


@attrs.frozen
class Scoring:
    """The decoder with which a scorer has outputs read, and what it keeps of the result."""

    decoder: Decoder
    answer: Callable[[Result], Any]


@attrs.frozen(eq=False)
class Outcome:
    """``answers`` has one for each ``Scoring``, and ``powers`` a row for each pair of layers."""

    difference: Difference
    answers: Sequence[Any]
    powers: NDArray[np.float64] | None
    notes: Sequence[str]


@attrs.frozen
class Comparing:
    """The job. Its items are pairs of a name and a source."""

    subjects: Sequence[MeasuredModel]
    scorings: Sequence[Scoring]
    pairing: Pairing | None

    def start(self) -> Callable[[tuple[str, Any]], Outcome | Failure]:
        return _Worker(self).compare


class _Worker:
    def __init__(self, job: Comparing) -> None:
        self._sessions = [subject.session() for subject in job.subjects]
        self._scorings = job.scorings
        settings = [engine_settings(subject.options) for subject in job.subjects]
        self._meter = job.pairing and LayerMeter(job.pairing, settings)

    def compare(self, item: tuple[str, Any]) -> Outcome | Failure:
        name, source = item
        runs: list[Run] = []
        try:
            for run in run_both(self._sessions[0], self._sessions[1], source):
                runs.append(run)
        except LiteMirrorError as error:
            failure = Failure.of(name, error)
            return CandidateFailure(name, f"in the candidate, {failure.error}") if runs else failure

        decoders = [session.spec.decoder for session in self._sessions]
        notes = list(input_notes(self._sessions, runs, source))
        notes += saturation_notes("reference", runs[0], decoders[0], runs[1])
        notes += saturation_notes("candidate", runs[1], decoders[1], runs[0])
        if not decoders[1].outputs_read:  # A decoder knows its own model's layout.
            runs[1], transpositions = in_layout_of(*runs)
            notes += transpositions

        expected, actual = results = list(map(Session.answer, self._sessions, runs))
        for role, session, run, result in zip(ROLES, self._sessions, runs, results, strict=True):
            suspicions = session.suspicions(run, result)
            notes += (
                f"in the {role}, {own.message}"
                for own in suspicions
                if own.severity is not Severity.HINT
            )
        found = agreement(decoders[0], expected, actual)
        scored = zip(runs, self._scorings, strict=False)
        return Outcome(
            Difference(name, bool(found), found.distance, found.largest),
            [scoring.answer(run.decode(scoring.decoder)) for run, scoring in scored],
            self._meter.measure(*(run.inputs for run in runs)) if self._meter else None,
            notes,
        )
