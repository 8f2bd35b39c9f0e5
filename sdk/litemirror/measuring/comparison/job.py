"""What a worker of ``compare`` does with one input."""

import contextlib
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._core.values import from_floats, to_floats
from litemirror.engines import Settings
from litemirror.measuring.comparison.layers import LayerMeter, Pairing
from litemirror.measuring.comparison.report import Difference
from litemirror.measuring.running import Failure, Subject
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.result import Result, agreement
from litemirror.tasks.session import Run, Session
from litemirror_signatures.errors import LiteMirrorError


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
        self._sessions = [subject.session() for subject in job.subjects]
        self._scorings = job.scorings
        options = job.subjects[0].options
        settings = Settings(1, options.kernels, options.runtime, ())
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

        expected, actual = map(Session.decode, self._sessions, runs)
        found = agreement(self._sessions[0].spec.decoder, expected, actual)
        scored = zip(runs, self._scorings, strict=False)
        return Outcome(
            Difference(name, bool(found), found.distance, found.largest),
            [scoring.answer(run.decode(scoring.decoder)) for run, scoring in scored],
            self._meter.measure(*(run.inputs for run in runs)) if self._meter else None,
        )


def run_both(reference: Session, candidate: Session, source: Any) -> Iterator[Run]:
    """Each from fresh state. The reference's plain values go on in the candidate's quantization."""
    case = reference.cases.one(source)
    with _rewinding(list(case.values())):
        feed = reference.prepare(case)
    reference.reset()
    yield reference.invoke(feed)

    case = dict(candidate.cases.one(source))
    if len(case) == len(feed.prepared) and not isinstance(source, Mapping):
        for theirs, (ours, prepared) in zip(case, feed.prepared.items(), strict=True):
            given, wanted = reference.graph.inputs[ours], candidate.graph.inputs[theirs]
            has_scale = given.spec.quantization_parameters == wanted.spec.quantization_parameters
            if prepared.recipe is None and not has_scale:
                values = to_floats(prepared.array, given.spec, given.label)
                case[theirs] = from_floats(values, wanted.spec, wanted.label)
    with _rewinding(list(case.values())):
        feed = candidate.prepare(case)
    candidate.reset()
    yield candidate.invoke(feed)


@contextlib.contextmanager
def _rewinding(sources: Sequence[Any]) -> Iterator[None]:
    """Leave file objects where they were, for the next model that reads them."""
    files = [source for source in sources if isinstance(source, io.IOBase) and source.seekable()]
    positions = [file.tell() for file in files]
    yield
    for file, position in zip(files, positions, strict=True):
        file.seek(position)
