"""What two exports' outputs show beside their answers: another layout, or saturation."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._mirror.graph_info import TensorInfo
from litemirror.measuring.comparison.feeding import layouts
from litemirror.tasks.answers.classes import Classes
from litemirror.tasks.decoders import Decoder
from litemirror.tasks.session import Run
from litemirror_signatures.data_type import integer_range

_STEPS_OF_ROUNDING = 2
"""A probability of 1 already lies a step beyond the range of an int8 softmax."""


def in_layout_of(reference: Run, candidate: Run) -> tuple[Run, list[str]]:
    """The candidate's run with its channels where the reference has them, and notes of that."""
    outputs, notes = list(candidate.outputs), []
    expected = _real_outputs(reference)
    for position, actual in enumerate(_real_outputs(candidate)):
        if layout := _nearest(actual, expected)[0]:
            outputs[position] = layouts(outputs[position])[layout]
            label = candidate.tensors[position].label
            notes.append(f"{label} has its channels on another axis, and was transposed")
    return attrs.evolve(candidate, outputs=outputs), notes


def saturation_notes(role: str, run: Run, decoder: Decoder, other: Run) -> Iterator[str]:
    """The quantized outputs that cut off what the other model gives, or that tie at their top."""
    for position, (tensor, array) in enumerate(zip(run.tensors, run.outputs, strict=True)):
        if not tensor.spec.quantization_parameters:
            continue
        is_ranked = decoder.answer is Classes and position in decoder.outputs_read
        if (is_ranked and _ties_at_top(tensor, array)) or _cuts_off(tensor, array, other):
            yield (
                f"the {role}'s {tensor.label} saturates: values beyond its {tensor.data_type} "
                "range are cut off, and those tie, so even the same answer may be chance. "
                "Quantize it again with calibration data like these inputs"
            )


def _ties_at_top(tensor: TensorInfo, array: NDArray[Any]) -> bool:
    _, top = integer_range(tensor.data_type)
    return any(np.count_nonzero(row == top) > 1 for row in np.atleast_2d(array))


def _cuts_off(tensor: TensorInfo, array: NDArray[Any], other: Run) -> bool:
    values = tensor.real_values(array)
    layout, twin = _nearest(values, _real_outputs(other))
    if twin is None:
        return False
    array, beyond = layouts(array)[layout], twin - layouts(values)[layout]
    bottom, top = integer_range(tensor.data_type)
    rounding = _STEPS_OF_ROUNDING * tensor.step
    is_over = (array == top) & (beyond > rounding)
    is_under = (array == bottom) & (beyond < -rounding)
    return bool(is_over.any() or is_under.any())


def _nearest(
    values: NDArray[Any], outputs: Sequence[NDArray[Any]]
) -> tuple[int, NDArray[Any] | None]:
    """Which of its ``layouts`` is nearest to one of the outputs, and that output.

    Where a cube has the shape both ways, a transposition must halve the error to count.
    """
    pairs = [
        (_error(moved, output) * (2 if layout else 1), layout, position)
        for layout, moved in enumerate(layouts(values))
        for position, output in enumerate(outputs)
        if moved.shape == output.shape
    ]
    if not pairs:
        return 0, None
    _, layout, position = min(pairs)
    return layout, outputs[position]


def _error(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    if "O" in (ours.dtype.kind, theirs.dtype.kind):
        return float(np.count_nonzero(ours != theirs))
    with np.errstate(all="ignore"):
        return float(np.nansum(np.abs(ours * 1.0 - theirs)))


def _real_outputs(run: Run) -> list[NDArray[Any]]:
    return list(map(TensorInfo.real_values, run.tensors, run.outputs))
