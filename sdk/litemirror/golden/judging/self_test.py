"""A folder tries wrong outputs against its own rules. One that lets them pass proves nothing."""

import enum
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror.golden.judging.judge import Judge, replaced
from litemirror.golden.judging.noise import is_wide
from litemirror.golden.stored.manifest import Manifest, StoredCase
from litemirror.golden.stored.tensors import StoredTensor
from litemirror.golden.stored.tolerances import Limits, Rule, distance
from litemirror.tasks.session import Arrays

_OTHER_CASES = 4
_SHOWN_CASES = 5


class Fault(enum.Enum):
    BLANK = "blank"
    HALVED = "halved"
    SHUFFLED = "shuffled"
    OTHER_CASE = "another case's"


@attrs.frozen
class InjectedFault:
    """A fault in the output at ``position``, or in all of them if that is None."""

    fault: Fault
    position: int | None = None


def self_tested(manifest: Manifest, is_doubtful: bool = False) -> Manifest:
    """With stricter rules where the answer alone is too weak, and with what still passes.

    ``is_doubtful`` says that the decoder is a weak guess, so the answer alone is never enough.
    """
    cases, caught = [], set()
    passed: dict[InjectedFault, list[int]] = {}
    for number, case in enumerate(manifest.cases):
        judge = Judge.of(manifest, case)
        weak = []
        listed = judge.reader.decoder.sorted_outputs  # A list's outputs count together.
        for trial, outputs in _wrong_outputs(manifest, number, judge.expected):
            passes = judge.passes(outputs)
            if passes:
                judge = _stricter(judge, trial.position)
                passes = judge.passes(outputs)
            if not passes:
                caught.add(trial)
            elif trial.position not in listed:
                weak.append(trial)
        if is_doubtful or (judge.answer_tolerance and is_wide(judge.answer_tolerance)):
            judge = _stricter(judge, None)
        for trial in dict.fromkeys(weak):
            passed.setdefault(trial, []).append(number)
        cases.append(case.with_limits(list(map(_without_unused_parts, judge.limits))))

    never_caught = [trial for trial in passed if trial not in caught]
    reasons = (*manifest.inconclusive, *_reasons(manifest, never_caught))
    notes = () if reasons else tuple(_notes(passed))
    return attrs.evolve(manifest, cases=tuple(cases), inconclusive=reasons, notes=notes)


def _stricter(judge: Judge, position: int | None) -> Judge:
    limits, listed = list(judge.limits), judge.reader.decoder.sorted_outputs
    positions = set(range(len(limits)) if position is None else [position])
    if positions & listed:
        positions |= listed
    for at in positions:
        if limits[at].judged_by is Rule.ANSWER:
            rule = Rule.ANSWER_AND_ROWS if at in listed else Rule.ANSWER_AND_PARTS
            limits[at] = attrs.evolve(limits[at], judged_by=rule)
    return attrs.evolve(judge, limits=limits)


def _without_unused_parts(limits: Limits) -> Limits:
    has_parts = limits.judged_by in (Rule.VALUES, Rule.ANSWER_AND_PARTS)
    return limits if has_parts else attrs.evolve(limits, parts=())


def _wrong_outputs(
    manifest: Manifest, number: int, expected: Arrays
) -> Iterator[tuple[InjectedFault, Arrays]]:
    """A fault that changes nothing is no fault. But outputs that are all blank prove nothing."""
    tensors = [entry.tensor for entry in manifest.cases[number].outputs]
    for fault in Fault.BLANK, Fault.HALVED, Fault.SHUFFLED:
        wrong = [_with_fault(fault, *pair) for pair in zip(tensors, expected, strict=True)]
        changed = [at for at, array in enumerate(wrong) if distance(expected[at], array).any()]
        if changed or fault is Fault.BLANK:
            yield InjectedFault(fault), wrong
        for at in changed if len(expected) > 1 else ():
            yield InjectedFault(fault, at), replaced(expected, at, wrong[at])
    for other in _other_cases(manifest, number):
        outputs = [entry.tensor.read(manifest.folder) for entry in other.outputs]
        yield InjectedFault(Fault.OTHER_CASE), outputs


def _with_fault(fault: Fault, tensor: StoredTensor, array: NDArray[Any]) -> NDArray[Any]:
    if fault is Fault.BLANK:
        return np.full(array.shape, b"" if array.dtype == object else 0, array.dtype)
    if fault is Fault.SHUFFLED:
        order = np.random.default_rng(0).permutation(array.size)
        shuffled = array.ravel()[order].reshape(array.shape)
        return shuffled if distance(array, shuffled).any() else np.roll(array, 1)
    if array.dtype.kind in "Ob":
        return array
    parameters = tensor.quantization_parameters
    zero = parameters.zero_point if parameters and parameters.axis is None else 0
    return np.asarray(array / 2 + np.divide(zero, 2), array.dtype)


def _other_cases(manifest: Manifest, number: int) -> Iterator[StoredCase]:
    """A few that follow, with other outputs of the same shapes."""
    if manifest.version == 1:  # Its users were never asked for cases that differ.
        return
    cases, own = manifest.cases, manifest.cases[number]
    for step in range(1, min(len(cases), _OTHER_CASES + 1)):
        other = cases[(number + step) % len(cases)]
        if _checksums(other) != _checksums(own) and _shapes(other) == _shapes(own):
            yield other


def _checksums(case: StoredCase) -> list[str]:
    return [entry.tensor.sha256 for entry in case.outputs]


def _shapes(case: StoredCase) -> list[tuple[int, ...]]:
    return [entry.tensor.shape for entry in case.outputs]


def _reasons(manifest: Manifest, trials: Sequence[InjectedFault]) -> Iterator[str]:
    outputs = manifest.cases[0].outputs
    for position in dict.fromkeys(trial.position for trial in trials):
        own = [trial.fault for trial in trials if trial.position == position]
        faults = [fault for fault in own if position is None or InjectedFault(fault) not in trials]
        if not faults:
            continue
        what = "outputs" if position is None else f"values in {outputs[position].tensor.label}"
        advice = "Record an input on which the model has a clear answer"
        if faults == [Fault.OTHER_CASE]:
            advice = "Add a case with another answer"
        elif manifest.version == 1:
            advice = "Record the folder again, so that outputs are judged by their meaning"
        words = " or ".join(fault.value for fault in faults)
        yield f"{words.capitalize()} {what} would pass. {advice}."


def _notes(passed: dict[InjectedFault, list[int]]) -> Iterator[str]:
    numbers = sorted({number for cases in passed.values() for number in cases})
    if numbers:
        shown = ", ".join(map(str, numbers[:_SHOWN_CASES]))
        more = ", ..." if numbers[_SHOWN_CASES:] else ""
        yield f"Some wrong outputs would pass in case(s) {shown}{more}. The others catch them."
