"""Recording the bytes that an app's tests feed in and expect back."""

import contextlib
import os
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from litemirror._core.assumptions import warn
from litemirror._core.drafts import is_draft
from litemirror._core.files import writing
from litemirror._core.graph_info import GraphInfo
from litemirror._core.read_files import guarding_inputs
from litemirror.engines import RUNTIMES
from litemirror.engines.litert_packages import runtime_version
from litemirror.golden import noise
from litemirror.golden.judging import Reader, in_one_sentence
from litemirror.golden.kernels import FLOAT16, KernelSets
from litemirror.golden.manifest import (
    Manifest,
    Measurement,
    RecordedModel,
    RecordedTask,
    StoredCase,
    recorded_files,
)
from litemirror.golden.self_test import self_tested
from litemirror.golden.state import with_wrong_states
from litemirror.golden.tensors import StoredInput, StoredOutput, StoredTensor
from litemirror.inputs.files import is_file, path_of
from litemirror.inputs.recipes import TextRecipe
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.answers.keypoints import Keypoints
from litemirror.tasks.cases import Case
from litemirror.tasks.inference import TaskSource, infer_task
from litemirror.tasks.result import Result, agreement
from litemirror.tasks.session import Arrays, Feed, Session
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import (
    FileError,
    InvalidInputCountError,
    InvalidOptionError,
    SuspectOutputWarning,
)

PRECISIONS = ("float32", "float16")

_SHOWN_DISAGREEMENTS = 3
_QUANTIZING_OPERATORS = ("QUANTIZE", "QuantizeLinear", "DynamicQuantizeLinear")


@guarding_inputs()
def record_golden(
    model: ModelSource,
    inputs: Any,
    folder: str | os.PathLike[str],
    *,
    task: TaskSource = None,
    sequence: bool = False,
    precision: str = "float32",
    signature: str | None = None,
    options: InterpreterOptions | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Write a golden folder, whole or not at all, and return its manifest.

    A case is a source for each input but the task's state: a tuple by position, or a mapping by
    name. ``inputs`` is one case, or a list, a tuple or a generator of cases. For a model of one
    input, a source is a case. Each case starts from fresh state, unless they are a ``sequence``.

    The expected outputs come from ``options``. Tolerances are measured against the other kernel
    sets of every installed engine, and with ``precision="float16"`` also against a GPU's
    arithmetic. A folder that cannot tell right from wrong gives a ``SuspectOutputWarning``.
    ``overwrite`` replaces a golden folder, and no other kind.
    """
    if precision not in PRECISIONS:
        raise InvalidOptionError(f"precision must be one of {PRECISIONS}; got {precision!r:.100}")
    loaded, options = Model.load(model), options or InterpreterOptions()
    spec = infer_task(loaded, task, signature=signature, options=options, **settings)
    with writing() as files:
        draft = files.folder(folder, lambda: recorded_files(Path(folder)) if overwrite else ())
        _check_target(Path(folder), overwrite)
        with contextlib.closing(KernelSets(loaded, spec, options, precision)) as sets:
            manifest = _Recorder(sets, draft, bool(sequence), precision).record(inputs)
        is_weak_guess = spec.decoder.answer.reads_any_row and _is_kind_guessed(spec)
        manifest = self_tested(manifest, is_weak_guess)
        if loaded.is_stateful:
            with Session(loaded, spec, options) as session:
                manifest = with_wrong_states(manifest, session)
        manifest.write()
    for reason in manifest.inconclusive:
        warn(SuspectOutputWarning(f"the golden folder is inconclusive. {reason}"))
    return manifest.to_dict()


class _Recorder:
    """Writes each case's files as it comes, and keeps only their entries."""

    def __init__(self, sets: KernelSets, folder: Path, sequence: bool, precision: str) -> None:
        self.sets, self.folder, self.sequence, self.precision = sets, folder, sequence, precision
        self.graph, spec = sets.first.graph, sets.first.spec
        self.task = RecordedTask(spec.decoder, spec.state, spec.assumed, spec.to_dict())
        self._cases: list[StoredCase] = []
        self._disagreements: list[str] = []
        self._warned: set[str] = set()

    def record(self, inputs: Any) -> Manifest:
        """In a sequence, a sound gives a case for each of its windows."""
        graph, sets, session = self.graph, self.sets, self.sets.first
        for case in session.cases.many(inputs):
            if not self.sequence:
                sets.reset()
            for feed in session.feeds(case) if self.sequence else [session.prepare(case)]:
                self._add(case, feed)
        if not self._cases:
            raise InvalidInputCountError("there is no case to record")
        runtimes = [name for name in RUNTIMES if any(s.startswith(name) for s in sets.names)]
        versions = {name: runtime_version(name) for name in runtimes}
        return Manifest(
            folder=self.folder,
            model=RecordedModel(graph.model.file_name, graph.model.format, graph.model.sha256),
            signature=graph.signature,
            sequence=self.sequence,
            precision=self.precision,
            is_stateful=graph.model.is_stateful,
            inconclusive=tuple(self._disagreements[:_SHOWN_DISAGREEMENTS]),
            measurement=Measurement(sets.names[0], sets.names, sets.skipped, versions),
            task=self.task,
            cases=_with_pooled_noise(self._cases),
        )

    def _add(self, case: Case, feed: Feed) -> None:
        graph, decoder, number = self.graph, self.task.decoder, len(self._cases)
        run, samples = self.sets.run(feed)
        for message in run.suspicions(decoder):
            self._warn_once(message, message)
        expected = decoder.cleared(run.outputs)
        samples = {name: decoder.cleared(outputs) for name, outputs in samples.items()}
        inputs = [
            _stored_input(StoredTensor.write(self.folder, number, tensor, array), case, feed, at)
            for at, (tensor, array) in enumerate(zip(graph.inputs, run.inputs, strict=True))
        ]
        reader = Reader(decoder, graph.outputs, run.inputs, self.task.placement(inputs))
        if decoder.answer is Keypoints and _sees_nobody(run.decode(decoder)):
            message = "no keypoint scores 0.5, so the case proves little. A landmark model needs"
            self._warn_once("absent", f"{message} a Crop around one face, hand or body.")
        if FLOAT16 in samples:
            self._warn_of_float16(reader, expected, samples[FLOAT16])
        measured = noise.measure(reader, expected, samples, _is_quantized(graph))
        if measured.disagreement:
            self._disagreements.append(
                f"The kernel sets disagree on case {number}: {measured.disagreement}. Leave that "
                "case out or, if they disagree on others too, export the model again."
            )
        results = zip(graph.outputs, expected, measured.limits, strict=True)
        outputs = [
            StoredOutput(StoredTensor.write(self.folder, number, tensor, array), limits)
            for tensor, array, limits in results
        ]
        self._cases.append(StoredCase(tuple(inputs), tuple(outputs)))

    def _warn_of_float16(self, reader: Reader, expected: Arrays, half: Arrays) -> None:
        advice = "Run it on the CPU, or forbid the GPU delegate to lose precision."
        if not noise.is_comparable(reader, expected, half):
            self._warn_once("overflow", f"the model overflows in float16. {advice}")
            return
        found = agreement(reader.decoder, reader.answer(expected), reader.answer(half))
        if not found:
            words = in_one_sentence(found.differences)
            self._warn_once("answer", f"float16 changes the answer. {words}. {advice}")

    def _warn_once(self, subject: str, message: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            warn(SuspectOutputWarning(f"in case {len(self._cases)}, {message}"))


def _sees_nobody(result: Result) -> bool:
    scores = [point.score for point in result.keypoints or () if point.score is not None]
    return max(scores, default=1) < 0.5


def _stored_input(tensor: StoredTensor, case: Case, feed: Feed, position: int) -> StoredInput:
    if position not in case:  # It is state.
        return StoredInput(tensor)
    source, prepared = case[position], feed.prepared[position]
    if isinstance(source, str) and isinstance(prepared.recipe, TextRecipe):
        return StoredInput(tensor, text=source, recipe=prepared.recipe)
    placement = None
    if prepared.placements:  # The photo must not stay in memory.
        placement = attrs.evolve(prepared.placements[0], make_photo=None)
    path = path_of(source) if is_file(source) else None
    return StoredInput(tensor, path and os.path.basename(path), None, prepared.recipe, placement)


def _is_kind_guessed(spec: TaskSpec) -> bool:
    return any("kind" in guess.arguments for guess in spec.assumptions)


def _is_quantized(graph: GraphInfo) -> bool:
    has_steps = any(t.spec.quantization_parameters for t in (*graph.inputs, *graph.outputs))
    names = {operator.name for operator in graph.model.operators}
    return has_steps or not names.isdisjoint(_QUANTIZING_OPERATORS)


def _with_pooled_noise(cases: list[StoredCase]) -> tuple[StoredCase, ...]:
    largest = np.max([[entry.limits.measured for entry in case.outputs] for case in cases], axis=0)
    return tuple(
        case.with_limits(list(map(noise.pooled, case.limits, largest.tolist()))) for case in cases
    )


def _check_target(folder: Path, overwrite: bool) -> None:
    entries = folder.iterdir() if folder.exists() else ()
    names = {Path(path.name) for path in entries if path.name != ".DS_Store" and not is_draft(path)}
    where = str(folder)
    if names and not overwrite:
        message = f"{where!r} exists; choose another, or pass overwrite"
        raise FileError(message, path=where, arguments=("overwrite",))
    if foreign := names.difference(recorded_files(folder)):
        message = f"will not overwrite {where!r}: {min(foreign).name!r} is not a golden file"
        raise FileError(message, path=where)
