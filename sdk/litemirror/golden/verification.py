"""Does the phone agree with a golden folder, and if not, on which side and why?"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import attrs
import numpy as np

from litemirror._core.findings import Finding
from litemirror.golden.diagnosis import diagnose
from litemirror.golden.manifest import Case, StoredTensor, read_cases
from litemirror.golden.tolerances import distance
from litemirror.options import InterpreterOptions
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError, InvalidInputByteSizeError
from litemirror_signatures.packing import unpack

# The mistakes that can also be made in reading an output.
_READING_CAUSES = ("byte_order", "element_type", "signedness", "layout")


@attrs.frozen
class VerifyReport:
    """``side`` is where the fault lies: "input" if any input differs, else "output", else None."""

    ok: bool
    side: str | None
    findings: tuple[Finding, ...]


def verify_golden(
    folder: str | os.PathLike[str],
    dump_folder: str | os.PathLike[str],
    *,
    picture: str | os.PathLike[str] | None = None,
) -> VerifyReport:
    """Compare an app's dumps, named as the golden files are, with those files.

    Inputs must be equal, but for float rounding. Only where they are do the outputs count, each
    within its tolerance. ``picture`` is a file in which to show an image input as expected, as
    dumped, and their difference.
    """
    cases, dumps = read_cases(Path(folder)), Path(dump_folder)
    if not dumps.is_dir():
        raise FileError(f"{str(dumps)!r} is not a folder; name the one with the app's dumps")
    findings: list[Finding] = []
    for case in cases:
        found = list(_input_findings(case, dumps))
        differs = any(finding.cause != "missing_file" for finding in found)
        findings += found if differs else [*found, *_output_findings(case, dumps)]
    if picture is not None:
        from litemirror.golden.input_picture import save_comparison

        faulty = {finding.file for finding in findings}
        inputs = sorted(
            (t for case in cases for t in case.inputs), key=lambda t: t.file not in faulty
        )
        save_comparison(((t, _dump(dumps, t)) for t in inputs), os.fspath(picture))
    findings.sort(key=lambda finding: finding.side != "input")
    return VerifyReport(not findings, findings[0].side if findings else None, tuple(findings))


def _dump(dumps: Path, tensor: StoredTensor) -> bytes | None:
    path, limit = dumps / tensor.file, InterpreterOptions().max_tensor_bytes
    if not path.is_file():
        return None
    try:
        if path.stat().st_size > limit:
            raise FileError(f"{str(path)!r} is larger than {limit} bytes, the limit for a tensor")
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"cannot read {str(path)!r}: {error.strerror}") from None


def _placed(finding: Finding, side: str, tensor: StoredTensor) -> Finding:
    return Finding(finding.cause, f"{tensor.label}: {finding.message}", side, tensor.file)


def _missing(tensor: StoredTensor) -> Finding:
    return Finding("missing_file", f"There is no dump. Have the app write {tensor.file}.")


def _input_findings(case: Case, dumps: Path) -> Iterator[Finding]:
    for tensor in case.inputs:
        data = _dump(dumps, tensor)
        others = {other.label: other.array for other in case.inputs if other is not tensor}
        found = [_missing(tensor)]
        if data is not None:
            found = diagnose(tensor.array, data, recipe=tensor.recipe, other_inputs=others)
        yield from (_placed(finding, "input", tensor) for finding in found)


def _output_findings(case: Case, dumps: Path) -> Iterator[Finding]:
    for tensor in case.outputs:
        data = _dump(dumps, tensor)
        if data is None:
            yield _placed(_missing(tensor), "output", tensor)
        elif misfit := _misfit(tensor, data):
            yield _placed(_output_cause(case, tensor, data, misfit), "output", tensor)


def _misfit(tensor: StoredTensor, data: bytes) -> str | None:
    """How the dump misses the expected output, if it does."""
    expected = tensor.array
    try:
        actual = unpack(data, DataType.from_numpy(expected.dtype), expected.shape, "It")
    except InvalidInputByteSizeError as error:
        return str(error).split(". ")[0]
    errors = distance(expected, actual)
    if not (errors > tensor.tolerance).any():
        return None
    worst = int(errors.argmax())
    return (
        f"{np.sum(errors > tensor.tolerance)} of {errors.size} values are beyond the tolerance of "
        f"{tensor.tolerance:.3g}; value {worst} is {actual.flat[worst]!s}, not "
        f"{expected.flat[worst]!s}"
    )


def _output_cause(case: Case, tensor: StoredTensor, data: bytes, misfit: str) -> Finding:
    for other in case.outputs:
        if other is not tensor and not _misfit(other, data):
            return Finding(
                "swapped_outputs",
                f"These are the values of {other.label}. Exports shuffle positions: read the "
                "outputs by name through a signature.",
            )
    for finding in diagnose(tensor.array, data):
        if finding.cause in _READING_CAUSES:
            return finding
    return Finding(
        "output_mismatch",
        f"{misfit}. With the same inputs, look at the model file (compare its SHA-256), a GPU or "
        "other delegate in lower precision, state from an earlier run, or a read before invoke.",
    )
