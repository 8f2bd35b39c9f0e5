"""An app that forgets to carry a model's state on, or to reset it.

State that a task feeds back is an input, so its dump shows the mistake. State in the model's own
variables shows only in the outputs, so the folder keeps a sample of those with the wrong state.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.target import as_reals
from litemirror.golden.judging.judge import Judge, replaced
from litemirror.golden.judging.kernels import outputs_for
from litemirror.golden.stored.manifest import Manifest, StoredCase
from litemirror.golden.stored.tensors import Sample, StoredTensor
from litemirror.golden.stored.tolerances import distance
from litemirror.tasks.session import Arrays, Session

_SAMPLED_VALUES = 16
_NEARER = 4
"""Outputs must be this many times nearer to those of the wrong state than the right ones are."""

_NOT_CARRIED = "The state was not carried on from the case before"
_NOT_RESET = "The state was not reset before this case"


def with_wrong_states(manifest: Manifest, session: Session) -> Manifest:
    """With the outputs of an app that resets where it should carry on, and the reverse."""
    cases = list(manifest.cases)
    if manifest.sequence:  # The first case is run after the last, as when a test runs twice.
        for case in cases:
            outputs_for(session, _read_inputs(manifest, case))
    for number, case in enumerate(cases):
        if manifest.sequence and number:
            session.reset()
        cases[number] = _with_samples(
            manifest, case, outputs_for(session, _read_inputs(manifest, case))
        )

    notes = manifest.notes
    has_effect = any(entry.with_wrong_state for case in cases[1:] for entry in case.outputs)
    if manifest.sequence and not has_effect:
        notes += ("The state changes no output, so an app that drops it passes. Record more.",)
    return attrs.evolve(manifest, cases=tuple(cases), notes=notes)


def variables_finding(
    manifest: Manifest, number: int, expected: Arrays, actual: Arrays
) -> Finding | None:
    """For outputs that are those of the wrong state."""
    verdicts = [
        _is_like(entry.with_wrong_state, expected[at], actual[at])
        for at, entry in enumerate(manifest.cases[number].outputs)
        if entry.with_wrong_state
    ]
    if not verdicts or not all(verdicts):
        return None
    if manifest.sequence and number:
        advice = "Run the whole sequence on one interpreter, and do not reset or allocate it again."
        return Finding("state", f"{_NOT_CARRIED}. {advice}")
    advice = "Make a new interpreter first, or reset its variables."
    return Finding("state", f"{_NOT_RESET}: the model still holds an earlier run's. {advice}")


def fed_back_finding(
    manifest: Manifest, number: int, position: int, data: bytes, last_dumps: Sequence[bytes | None]
) -> Finding | None:
    """For an input that the task feeds back. None if it is right, or the app's own last output."""
    tensor = manifest.cases[number].inputs[position].tensor
    actual = tensor.unpack(data)
    if not distance(tensor.read(manifest.folder), actual).any():
        return None
    if not manifest.sequence or not number:
        return Finding("state", f"{_NOT_RESET}. Fill this input with zeros first.")
    (output,) = (link.output for link in manifest.task.state if link.input == position)
    last_case = manifest.cases[number - 1]
    source = last_case.outputs[output].tensor
    if _is_last_output(source, last_dumps[output], tensor, actual):
        return None
    last = Judge.of(manifest, last_case)
    outputs = replaced(last.expected, output, source.info.converted(actual, tensor.info))
    was_reset = not tensor.info.real_values(actual).any()
    if not was_reset and outputs[output].shape == source.shape and last.passes(outputs):
        return None
    return Finding("state", f"{_NOT_CARRIED}. Copy {source.label} into this input after each run.")


def _is_last_output(
    source: StoredTensor, dump: bytes | None, target: StoredTensor, actual: NDArray[Any]
) -> bool:
    if dump is None or len(dump) != source.num_bytes or source.shape != target.shape:
        return False
    return not distance(target.info.converted(source.unpack(dump), source.info), actual).any()


def _read_inputs(manifest: Manifest, case: StoredCase) -> Arrays:
    return [entry.tensor.read(manifest.folder) for entry in case.inputs]


def _with_samples(manifest: Manifest, case: StoredCase, wrong: Arrays) -> StoredCase:
    """The values that the wrong state changes most, where it changes any beyond the tolerance."""
    outputs = []
    for entry, array in zip(case.outputs, wrong, strict=True):
        sample = None
        if array.shape == entry.tensor.shape and array.dtype.kind in "iuf":
            errors = distance(entry.tensor.read(manifest.folder), array).ravel()
            changed = np.flatnonzero((errors > entry.limits.tolerance) & np.isfinite(errors))
            positions = changed[np.argsort(-errors[changed])][:_SAMPLED_VALUES]
            values = array.ravel()[positions].astype(float)
            sample = (
                Sample(tuple(positions.tolist()), tuple(values.tolist())) if values.size else None
            )
        outputs.append(attrs.evolve(entry, with_wrong_state=sample))
    return StoredCase(case.inputs, tuple(outputs))


def _is_like(sample: Sample, expected: NDArray[Any], actual: NDArray[Any]) -> bool:
    right, got = (
        np.abs(as_reals(array.ravel()[list(sample.positions)]) - sample.values).sum()
        for array in (expected, actual)
    )
    return bool(_NEARER * got < right)
