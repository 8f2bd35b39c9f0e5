"""Values of another type than the tensor's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis import grids
from litemirror.golden.diagnosis.registry import Reading, Step, When, recognizes, undoes
from litemirror.golden.diagnosis.target import Kind, Target, as_reals

_TYPES = [np.dtype(name) for name in ("u1", "i1", "f2", "i2", "f4", "i4", "f8", "i8")]
_USUAL_SOURCES = {Kind.SOUND: "int16", Kind.TOKENS: "int64"}
_ADVICE = {
    "int64": "In Swift use Int32, not Int; in Java putInt, not putLong.",
    "float64": "Use Float, not Double.",
}
_PCM_ADVICE = "Read each 16-bit sample from its two bytes, low byte first, and divide it by 32768."
_MIN_SAMPLES = 64


@undoes(Step.TYPE)
def read_as_other_types(target: Target, reading: Reading) -> Iterator[Reading]:
    data = reading.values
    for dtype in _other_types(target):
        if data.size % dtype.itemsize:
            continue
        values = data.view(dtype)
        is_integer = dtype.kind != "f"
        implies_scaling = is_integer != target.is_integer or dtype.itemsize == 1
        typed = Reading(values, (_finding(target, dtype),), is_integer, implies_scaling)
        yield typed
        if data.size == target.array.nbytes:  # Smaller values leave the buffer's end empty.
            pixels = target.values[..., 0].size
            for count in (pixels * channels for channels in target.possible_channels):
                if count < values.size and not data[count * dtype.itemsize :].any():
                    yield typed.then(values[:count])


@recognizes(When.FIRST)
def buffer_filled_with_another_type(target: Target, data: bytes) -> Finding | None:
    """As many values as there is room for: PCM in a float buffer, or 64-bit token ids."""
    dtype = np.dtype(_USUAL_SOURCES.get(target.kind, target.array.dtype))
    if dtype == target.array.dtype or len(data) % dtype.itemsize:
        return None
    actual = as_reals(np.frombuffer(data, dtype))[: target.array.size]
    expected = target.values.ravel()[: actual.size]
    is_telling = len(np.unique(expected)) > 2
    return _finding(target, dtype) if is_telling and _is_same(target, expected, actual) else None


@recognizes(When.LAST)
def bytes_as_samples(target: Target, data: bytes) -> Finding | None:
    """Each of the two bytes of a 16-bit sample has become a sample of its own."""
    if target.kind is not Kind.SOUND or len(data) % (2 * target.array.itemsize):
        return None
    samples = target.values.ravel() * (1 if target.is_integer else 32768)
    pcm = samples.round().clip(-32768, 32767).astype("<i2")
    sent = np.frombuffer(data, target.data_type.numpy_dtype)
    if len(np.unique(sent)) > 256:
        return None
    actual = as_reals(sent[1::2])[: pcm.size]
    for byte in np.int8, np.uint8:
        high_bytes = pcm.view(byte)[1::2][: actual.size].astype(float)
        if _is_same(target, high_bytes, actual):
            return Finding("element_type", f"Each byte of the PCM became a sample. {_PCM_ADVICE}")
    return None


def _other_types(target: Target) -> Iterator[np.dtype[Any]]:
    """Types that differ in more than their sign."""
    for dtype in _TYPES:
        is_same_kind = (dtype.kind != "f") == target.is_integer
        if dtype.itemsize != target.array.itemsize or not is_same_kind:
            yield dtype


def _is_same(target: Target, expected: NDArray[Any], actual: NDArray[Any]) -> bool:
    """Tokens must be equal. Audio may be on another scale."""
    if target.kind is Kind.TOKENS:
        return np.array_equal(expected, actual)
    has_enough = expected.size >= _MIN_SAMPLES and bool(np.ptp(expected))
    return has_enough and grids.correlation(expected, actual) > 0.9


def _finding(target: Target, sent: np.dtype[Any]) -> Finding:
    advice = _ADVICE.get(sent.name, "Convert each value as the input's recipe says.")
    if target.kind is Kind.SOUND and sent == np.int16 and not target.is_integer:
        advice = _PCM_ADVICE
    return Finding(
        "element_type", f"The values are {sent}, and the tensor is {target.data_type}. {advice}"
    )
