"""From a run's arrays to its result. It needs the decoder, and no model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror.inputs.placement import Placement
from litemirror.tasks.answers import Answer
from litemirror.tasks.decoders.base import Decoder, Item
from litemirror.tasks.result import Result
from litemirror.tasks.summary import real_values

if TYPE_CHECKING:
    from numpy.typing import NDArray


def decode_run(
    decoder: Decoder,
    tensors: Sequence[TensorInfo],
    inputs: Sequence[NDArray[Any]],
    outputs: Sequence[NDArray[Any]],
    placements: Sequence[Placement],
    start: float | None = None,
) -> Result:
    """``tensors`` describe the outputs. The last placement serves the rest of a batch."""
    reals = list(map(real_values, tensors, outputs))
    size = decoder.batch_size(reals)
    items = [Item(reals, inputs, placements[0])] if size is None else []
    for row in range(size or 0):
        placement = placements[min(row, len(placements) - 1)]
        items.append(Item(_rows(reals, row, size), _rows(inputs, row, size), placement))

    def result(answer: Answer, placement: Placement, later: Sequence[Result] = ()) -> Result:
        return Result(
            **attrs.asdict(answer, recurse=False),
            outputs=outputs,
            placement=placement,
            start=start,
            tensors=tensors,
            later_items=tuple(later),
        )

    with np.errstate(invalid="ignore", over="ignore"):  # It is for the caller to speak of NaN.
        answers = [(decoder.decode(item), item.placement) for item in items]
    first, *others = answers or [(Answer(), placements[0])]
    return result(*first, [result(*other) for other in others])


def _rows(arrays: Sequence[NDArray[Any]], row: int, size: int | None) -> list[NDArray[Any]]:
    """One item's part of each array that has the batch axis."""
    return [array[row, ...] if array.shape[:1] == (size,) else array for array in arrays]
