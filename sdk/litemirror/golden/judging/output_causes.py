"""Why an app's outputs are not the expected ones."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis import diagnose
from litemirror.golden.diagnosis.target import as_reals
from litemirror.golden.judging.judge import Judge, Mismatch, replaced
from litemirror.golden.judging.state import variables_finding
from litemirror.golden.stored.manifest import Manifest
from litemirror.golden.stored.tensors import StoredTensor
from litemirror.golden.stored.tolerances import distance
from litemirror.tasks.answers.gaps import root_mean_square
from litemirror.tasks.session import Arrays
from litemirror_signatures.errors import InvalidInputByteSizeError

Dumps = Sequence["bytes | None"]

_READING_CAUSES = ("byte_order", "element_type", "signedness", "layout")
"""The mistakes that can also be made in reading an output."""

_FARTHEST_IN_FLOAT16 = 0.25
"""Of an output's root mean square."""

_PRECISION = Finding(
    "precision",
    "The values were computed in float16, as a GPU delegate does by default. Forbid it to lose "
    'precision, or record the folder again with precision="float16".',
)
_ADVICE = (
    "Look at the model file (compare its SHA-256), a delegate in lower precision, or a read before "
    "invoke. If those are right, turn XNNPACK off: older runtimes compute some models wrongly "
    "with it."
)
_STATE_ADVICE = "This model has state, so also see that it is reset and carried on as recorded."


def output_findings(
    manifest: Manifest, number: int, judge: Judge, dumps: Dumps, advice: str = _ADVICE
) -> Iterator[Finding]:
    """For one case. An output without a dump is left out."""
    tensors = [entry.tensor for entry in manifest.cases[number].outputs]
    actual, misfits = _unpack(tensors, judge.expected, dumps)
    in_float16 = [
        tensor.finding(_PRECISION)
        for at, tensor in enumerate(tensors)
        if manifest.precision == "float32" and _looks_like_float16(judge, at, actual[at])
    ]
    if state := variables_finding(manifest, number, judge.expected, actual):
        yield tensors[0].finding(state)
    elif in_float16 and not misfits:
        yield from in_float16
    elif mismatches := [*misfits, *judge.mismatches(actual)]:
        advice = f"{advice} {_STATE_ADVICE}" if manifest.is_stateful else advice
        swaps = _swaps(tensors, judge, dumps)
        yield from swaps or _causes(tensors, judge, dumps, mismatches, advice)


def _unpack(
    tensors: Sequence[StoredTensor], expected: Arrays, dumps: Dumps
) -> tuple[Arrays, list[Mismatch]]:
    """The expected values stand in for a dump that is missing or has another size."""
    arrays, misfits = list(expected), []
    for at, (tensor, data) in enumerate(zip(tensors, dumps, strict=True)):
        try:
            arrays[at] = expected[at] if data is None else tensor.unpack(data)
        except InvalidInputByteSizeError as error:
            misfits.append(Mismatch(at, error.problem))
    return arrays, misfits


def _looks_like_float16(judge: Judge, at: int, actual: NDArray[Any]) -> bool:
    """Beyond the tolerance yet near, with values that need all of float16's digits and no more."""
    expected = judge.expected[at]
    if expected.dtype != np.float32 or not _fits_float16(actual) or _fits_float16(expected):
        return False
    uses_last_digits = (actual.astype(np.float16).view(np.uint16) & 0b111).any()
    if not uses_last_digits or distance(expected, actual).max() <= judge.limits[at].tolerance:
        return False
    if at in judge.reader.decoder.sorted_outputs:
        expected, actual = np.sort(expected, None), np.sort(actual, None)
    is_finite = np.isfinite(expected) & np.isfinite(actual)  # Float16 overflows at 65504.
    error = root_mean_square(distance(expected, actual)[is_finite])
    return error < _FARTHEST_IN_FLOAT16 * root_mean_square(expected[is_finite].astype(float))


def _fits_float16(array: NDArray[Any]) -> bool:
    with np.errstate(all="ignore"):
        return np.array_equal(array.astype(np.float16), array, equal_nan=True)


def _swaps(tensors: Sequence[StoredTensor], judge: Judge, dumps: Dumps) -> list[Finding]:
    """If each dump is put in the place of the output that it is most like, and all is then well."""
    if len(tensors) == 1:
        return []
    arrays, findings = list(judge.expected), []
    for tensor, data in zip(tensors, dumps, strict=True):
        if data is None:
            continue
        places = [at for at, other in enumerate(tensors) if other.fits(data)]
        if not places:
            return []
        places.sort(key=lambda at: tensors[at] is not tensor)  # In a tie, it stays.
        place = min(
            places, key=lambda at: _unlikeness(judge.expected[at], tensors[at].unpack(data))
        )
        arrays[place] = tensors[place].unpack(data)
        if tensors[place] is not tensor:
            message = (
                f"These are the values of {tensors[place].label}. Exports shuffle positions: read "
                "the outputs by name through a signature."
            )
            findings.append(tensor.finding(Finding("swapped_outputs", message)))
    return findings if findings and judge.passes(arrays) else []


def _unlikeness(expected: NDArray[Any], actual: NDArray[Any]) -> float:
    """Sorted values count too, since the rows of a list change places."""
    if expected.dtype.kind in "Oc":
        return float(distance(expected, actual).any())
    ours, theirs = as_reals(expected).ravel(), as_reals(actual).ravel()
    error = root_mean_square(ours - theirs) + root_mean_square(np.sort(ours) - np.sort(theirs))
    return error / (root_mean_square(ours) + root_mean_square(theirs)) if error else 0


def _causes(
    tensors: Sequence[StoredTensor],
    judge: Judge,
    dumps: Dumps,
    mismatches: Sequence[Mismatch],
    advice: str,
) -> Iterator[Finding]:
    actual, _ = _unpack(tensors, judge.expected, dumps)
    for mismatch in sorted(mismatches, key=lambda found: found.position or 0):
        places = _to_blame(judge, actual) if mismatch.position is None else [mismatch.position]
        misreadings = [
            tensors[at].finding(finding)
            for at in places
            if (finding := _misreading(judge.expected[at], dumps[at] or b""))
        ]
        plain = Finding("output_mismatch", f"{mismatch.words}. {advice}")
        yield from misreadings or [tensors[places[0]].finding(plain)]


def _to_blame(judge: Judge, actual: Arrays) -> list[int]:
    """The outputs that alone make the answer wrong, or else the decoder's main one."""
    places = range(len(actual)) if len(actual) > 1 else ()
    wrong = [at for at in places if not judge.passes(replaced(judge.expected, at, actual[at]))]
    return wrong or [judge.reader.decoder.output]


def _misreading(expected: NDArray[Any], data: bytes) -> Finding | None:
    return next((f for f in diagnose(expected, data) if f.cause in _READING_CAUSES), None)
