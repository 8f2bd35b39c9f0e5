"""Checking an app's dumps, one case after another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from litemirror._core.findings import Finding
from litemirror.golden.diagnosis.explaining import Diagnosis, explain
from litemirror.golden.diagnosis.mistakes.lookalikes import Lookalike, left_from, swapped_with
from litemirror.golden.diagnosis.target import Target
from litemirror.golden.judging import Arrays, Judge, in_one_sentence
from litemirror.golden.kernels import Runner
from litemirror.golden.manifest import Manifest
from litemirror.golden.output_causes import Dumps, output_findings
from litemirror.golden.state import fed_back_finding
from litemirror.golden.tensors import StoredTensor, checksum
from litemirror.tasks.agreement import Tolerance

_ANOTHER_FILTER = Tolerance(lead=0.05, score=0.3, mask=0.35, image=0.1, embedding=0.2, values=0.3)
"""Another resize filter moves an answer more than another export does."""

_NEEDS_MODEL = (
    "If the resampling is all that differs, verify with the model: it then checks the outputs for "
    "the app's own input, and passes if the answer is the same."
)


@attrs.define
class DumpCheck:
    """``runner`` has the model, if it was given. ``notes`` grows while the findings are read."""

    manifest: Manifest
    dumps: Path
    runner: Runner | None
    notes: list[str] = attrs.Factory(list)
    _last_outputs: Dumps = ()
    _has_own_state: bool = False
    """An earlier input of the sequence was resampled, so the state is not the recorded one."""
    _has_wrong_state: bool = False

    def findings(self) -> Iterator[Finding]:
        for number in range(len(self.manifest.cases)):
            if not self.manifest.sequence:
                self._has_own_state = self._has_wrong_state = False
            yield from self._case_findings(number)

    def _case_findings(self, number: int) -> Iterator[Finding]:
        case = self.manifest.cases[number]
        judge = Judge.of(self.manifest, case)
        tensors = [entry.tensor for entry in case.inputs]
        sent = [tensor.read_dump(self.dumps) for tensor in tensors]
        diagnoses = [
            Diagnosis() if data is None else self._diagnose(number, at, judge.reader.inputs, data)
            for at, data in enumerate(sent)
        ]
        found = [
            t.finding(f) for t, own in zip(tensors, diagnoses, strict=True) for f in own.findings
        ]
        is_only_resampled = all(own.is_only_resampled for own in diagnoses if own.findings)
        self._last_outputs = [entry.tensor.read_dump(self.dumps) for entry in case.outputs]
        yield from _missing(tensors, sent)

        can_run = self.runner is not None and all(f.cause == "resampling" for f in found)
        if found and not can_run:
            self._has_wrong_state = self._carries_state
            if is_only_resampled and _NEEDS_MODEL not in self.notes:
                self.notes.append(_NEEDS_MODEL)
            yield from found
            return
        self._has_own_state |= bool(found) and self._carries_state
        if self._has_wrong_state:  # Outputs that follow from an earlier mistake say nothing new.
            yield from found
            return
        if self.runner and (found or self._carries_state):
            own = self._judge_for(self.runner, judge, tensors, sent)
            yield from self._resampling_findings(found, judge, own) if is_only_resampled else found
            judge = own if found or self._has_own_state else judge

        yield from _missing([entry.tensor for entry in case.outputs], self._last_outputs)
        for finding in output_findings(self.manifest, number, judge, self._last_outputs):
            self._has_wrong_state |= finding.cause == "state"
            yield finding

    @property
    def _carries_state(self) -> bool:
        manifest = self.manifest
        return manifest.sequence and (manifest.is_stateful or bool(manifest.task.state))

    def _diagnose(self, number: int, position: int, expected: Arrays, data: bytes) -> Diagnosis:
        entry = self.manifest.cases[number].inputs[position]
        if checksum(data) == entry.tensor.sha256:
            return Diagnosis()
        is_fed_back = any(link.input == position for link in self.manifest.task.state)
        if is_fed_back and entry.tensor.fits(data):
            found = fed_back_finding(self.manifest, number, position, data, self._last_outputs)
            return Diagnosis([found] if found else [])
        photo_size = entry.placement.photo_size if entry.placement else None
        target = Target.of(expected[position], entry.recipe, photo_size)
        return explain(target, data, list(self._lookalikes(number, position, expected, data)))

    def _lookalikes(
        self, number: int, position: int, expected: Arrays, data: bytes
    ) -> Iterator[Lookalike]:
        """The case's other inputs, and this input in the case before or in one that equals it."""
        cases = self.manifest.cases
        for at, entry in enumerate(cases[number].inputs):
            if at != position:
                yield swapped_with(entry.tensor.label, expected[at])
        tensors, dumped = [case.inputs[position].tensor for case in cases], checksum(data)
        equal = [other for other, tensor in enumerate(tensors) if tensor.sha256 == dumped]
        for other in equal[:1] or range(number)[-1:]:
            yield left_from(other, tensors[other].read(self.manifest.folder))

    def _judge_for(
        self, runner: Runner, judge: Judge, tensors: Sequence[StoredTensor], sent: Dumps
    ) -> Judge:
        """One that expects what the model makes of the app's own inputs."""
        inputs = [
            array if data is None else tensor.unpack(data)
            for tensor, data, array in zip(tensors, sent, judge.reader.inputs, strict=True)
        ]
        if not self.manifest.sequence:
            runner.reset()
        outputs = runner.run(inputs)[: len(judge.expected)]
        return Judge(attrs.evolve(judge.reader, inputs=inputs), judge.limits, outputs)

    def _resampling_findings(
        self, found: Sequence[Finding], recorded: Judge, own: Judge
    ) -> Iterator[Finding]:
        """None but a note, if the app's input gives the recorded answer."""
        tolerance = _ANOTHER_FILTER | (recorded.answer_tolerance or _ANOTHER_FILTER)
        decoder = recorded.reader.decoder
        agreement = decoder.agreement(recorded.expected_answer, own.expected_answer, tolerance)
        for finding in found:
            if agreement:
                self.notes.append(
                    f"{finding.file} differs by resampling only, with the same answer."
                )
            else:
                words = f"That changes the answer. {in_one_sentence(agreement.differences)}."
                yield attrs.evolve(finding, message=f"{finding.message} {words}")


def _missing(tensors: Sequence[StoredTensor], dumps: Dumps) -> Iterator[Finding]:
    for tensor, data in zip(tensors, dumps, strict=True):
        if data is None:
            message = f"There is no dump. Have the app write {tensor.file}."
            yield tensor.finding(Finding("missing_file", message))
