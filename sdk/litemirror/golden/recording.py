"""Recording the bytes that an app's tests feed in and expect back."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.assumptions import warn
from litemirror._core.files import replacing_folder
from litemirror.engines import RUNTIMES
from litemirror.engines.litert_packages import runtime_version
from litemirror.golden import noise
from litemirror.golden.cases import GivenCase, given_cases
from litemirror.golden.judging import Reader, in_one_sentence
from litemirror.golden.kernels import FLOAT16, KernelSets, Run, Runner
from litemirror.golden.manifest import (
    Case,
    Manifest,
    Measurement,
    RecordedModel,
    RecordedTask,
    foreign_files,
)
from litemirror.golden.self_test import self_tested
from litemirror.golden.state import with_wrong_states
from litemirror.golden.tensors import StoredInput, StoredOutput, StoredTensor
from litemirror.inputs.loading import Preparation
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.inference import TaskSource, infer_task
from litemirror.tasks.pipeline import Pipeline
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.errors import (
    FileError,
    InvalidInputCountError,
    InvalidOptionError,
    SuspectOutputWarning,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

PRECISIONS = ("float32", "float16")

_SHOWN_DISAGREEMENTS = 3
_QUANTIZING_OPERATORS = ("QUANTIZE", "QuantizeLinear", "DynamicQuantizeLinear")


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
    **preparation: Unpack[Preparation],
) -> dict[str, Any]:
    """Write a golden folder, whole or not at all, and return its manifest.

    A case is a source for each input but the task's state: a tuple by position, or a mapping by
    name. ``inputs`` is one case, or a list or a generator of cases. For a model of one input, a
    source is a case. Each case starts from fresh state, unless they are a ``sequence``.

    The expected outputs come from ``options``. Tolerances are measured against the other kernel
    sets of every installed engine, and with ``precision="float16"`` also against a GPU's
    arithmetic. A folder that cannot tell right from wrong gives a ``SuspectOutputWarning``.
    ``overwrite`` replaces a golden folder, and no other kind.
    """
    if precision not in PRECISIONS:
        raise InvalidOptionError(f"precision must be one of {PRECISIONS}; got {precision!r:.100}")
    loaded, options = Model.load(model), options or InterpreterOptions()
    _check_target(Path(folder), overwrite)
    spec = infer_task(loaded, task, signature=signature, options=options, **preparation)
    pipeline = Pipeline(loaded, spec)
    with replacing_folder(folder) as draft:
        recorder = _Recorder(pipeline, options, draft, bool(sequence), precision)
        manifest = recorder.record(given_cases(inputs, pipeline, sequence))
        manifest = self_tested(manifest, _may_be_other_values(spec))
        if loaded.is_stateful:
            with contextlib.closing(Runner(pipeline.graph, options)) as runner:
                manifest = with_wrong_states(manifest, runner)
        manifest.write()
    for reason in manifest.inconclusive:
        warn(SuspectOutputWarning(f"the golden folder is inconclusive. {reason}"))
    return manifest.to_dict()


@attrs.define
class _Recorder:
    """Writes each case's files as it comes, and keeps only their entries."""

    pipeline: Pipeline
    options: InterpreterOptions
    folder: Path
    sequence: bool
    precision: str
    _cases: list[Case] = attrs.Factory(list)
    _disagreements: list[str] = attrs.Factory(list)
    _warned: set[object] = attrs.Factory(set)

    def record(self, cases: Iterable[GivenCase]) -> Manifest:
        graph, spec = self.pipeline.graph, self.pipeline.spec
        with contextlib.closing(KernelSets(self.pipeline, self.options, self.precision)) as sets:
            for given in cases:
                if self._cases and not self.sequence:
                    sets.reset()
                self._warn_of_guesses(given)
                self._add(given, sets.run(given.feed))
        if not self._cases:
            raise InvalidInputCountError("there is no case to record")
        runtimes = [name for name in RUNTIMES if any(s.startswith(name) for s in sets.names)]
        versions = {name: runtime_version(name) for name in runtimes}
        return Manifest(
            folder=self.folder,
            model=RecordedModel(graph.model.file_name, graph.model.format, graph.model.sha256),
            signature=spec.signature,
            sequence=self.sequence,
            precision=self.precision,
            is_stateful=graph.model.is_stateful,
            inconclusive=tuple(self._disagreements[:_SHOWN_DISAGREEMENTS]),
            measurement=Measurement(sets.first, sets.names, sets.skipped, versions),
            task=RecordedTask.from_dict(spec.to_dict()),
            cases=_with_pooled_noise(self._cases),
        )

    def _add(self, given: GivenCase, run: Run) -> None:
        graph, number = self.pipeline.graph, len(self._cases)
        decoder = self.pipeline.spec.decoder
        samples = {name: decoder.cleared(outputs) for name, outputs in run.samples.items()}
        run = Run(run.inputs, decoder.cleared(run.outputs), samples)
        reader = Reader(decoder, graph.outputs, run.inputs)
        self._warn_of_outputs(reader, run)
        measured = noise.measure(reader, run.outputs, run.samples, _is_quantized(self.pipeline))
        if measured.disagreement:
            self._disagreements.append(
                f"The kernel sets disagree on case {number}: {measured.disagreement}. Leave that "
                "case out or, if they disagree on others too, export the model again."
            )
        inputs = [
            _stored_input(StoredTensor.write(self.folder, number, tensor, array), given, position)
            for position, (tensor, array) in enumerate(zip(graph.inputs, run.inputs, strict=True))
        ]
        results = zip(graph.outputs, run.outputs, measured.limits, strict=True)
        outputs = [
            StoredOutput(StoredTensor.write(self.folder, number, tensor, array), limits)
            for tensor, array, limits in results
        ]
        self._cases.append(Case(tuple(inputs), tuple(outputs)))

    def _warn_of_guesses(self, given: GivenCase) -> None:
        """Once each. A guess about a recipe does not concern values that go in as they are."""
        for guess in self.pipeline.spec.assumptions:
            is_used = guess.input is None or given.feed.prepared[guess.input].recipe
            if is_used and guess not in self._warned:
                self._warned.add(guess)
                guess.warn()

    def _warn_of_outputs(self, reader: Reader, run: Run) -> None:
        for tensor, array in zip(reader.tensors, run.outputs, strict=True):
            if array.dtype.kind not in "iubO" and np.isnan(array).any():
                self._warn_once(tensor.position, f"{tensor.label} holds NaN, so it means nothing")
        half = run.samples.get(FLOAT16)
        if half is None:
            return
        advice = "Run it on the CPU, or forbid the GPU delegate to lose precision."
        if not noise.is_comparable(reader, run.outputs, half):
            self._warn_once("overflow", f"the model overflows in float16. {advice}")
            return
        agreement = reader.decoder.agreement(reader.answer(run.outputs), reader.answer(half))
        if not agreement:
            words = in_one_sentence(agreement.differences)
            self._warn_once("answer", f"float16 changes the answer. {words}. {advice}")

    def _warn_once(self, subject: object, message: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            warn(SuspectOutputWarning(f"in case {len(self._cases)}, {message}"))


def _stored_input(tensor: StoredTensor, given: GivenCase, position: int) -> StoredInput:
    prepared = given.feed.prepared.get(position)
    if prepared is None:  # It is state.
        return StoredInput(tensor)
    placement = None
    if prepared.placements:  # The photo must not stay in memory.
        placement = attrs.evolve(prepared.placements[0], make_photo=None)
    source, text = given.file_name(position), given.text(position)
    return StoredInput(tensor, source, text, prepared.recipe, placement)


def _may_be_other_values(spec: TaskSpec) -> bool:
    """Any row of numbers fits a classifier or an embedding, so a guess of those says little."""
    is_guessed = any("kind" in guess.arguments for guess in spec.assumptions)
    return is_guessed and spec.decoder.kind in ("classes", "embedding")


def _is_quantized(pipeline: Pipeline) -> bool:
    graph = pipeline.graph
    has_steps = any(t.spec.quantization_parameters for t in (*graph.inputs, *graph.outputs))
    names = {operator.name for operator in graph.model.operators}
    return has_steps or not names.isdisjoint(_QUANTIZING_OPERATORS)


def _with_pooled_noise(cases: list[Case]) -> tuple[Case, ...]:
    largest = np.max([[entry.limits.measured for entry in case.outputs] for case in cases], axis=0)
    return tuple(
        case.with_limits(list(map(noise.pooled, case.limits, largest.tolist()))) for case in cases
    )


def _check_target(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    where = str(folder)
    if not overwrite:
        message = f"{where!r} exists; choose another, or pass overwrite"
        raise FileError(message, path=where, arguments=("overwrite",))
    if foreign := foreign_files(folder):
        message = f"will not overwrite {where!r}: {foreign[0]!r} is not a golden file"
        raise FileError(message, path=where)
