"""A raw output in a few numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror._core.reports import json_fields
from litemirror._core.values import to_floats
from litemirror_signatures.data_type import DataType
from litemirror_signatures.specs import Shape, format_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SHOWN_VALUES = 8


@attrs.frozen
class OutputSummary:
    """The first ``values``, dequantized, and where there are more, their range and their mean."""

    index: int
    name: str
    data_type: DataType
    shape: Shape
    values: tuple[Any, ...]
    min: float | None = None
    max: float | None = None
    mean: float | None = None

    @property
    def heading(self) -> str:
        return f"output {self.index} {self.name!r}: {format_tensor(self.data_type, self.shape)}"

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in json_fields(self).items() if value is not None}

    def __str__(self) -> str:
        values = [*map(_text, self.values)]
        if math.prod(self.shape) > len(values):
            values.append("...")
        figures = {"min": self.min, "max": self.max, "mean": self.mean}
        spread = [f"{key} {_text(value)}" for key, value in figures.items() if value is not None]
        return f"[{', '.join(values)}]  {', '.join(spread)}"


def summarize(output: TensorInfo, array: NDArray[Any]) -> OutputSummary:
    about = output.position, output.name, DataType.from_numpy(array.dtype), array.shape
    if array.dtype.kind in "Oc":
        return OutputSummary(*about, tuple(map(_as_text, array.flat[:_SHOWN_VALUES])))
    reals = real_values(output, array)
    first = tuple(reals.flat[:_SHOWN_VALUES].tolist())
    if reals.size <= _SHOWN_VALUES:
        return OutputSummary(*about, first)
    with np.errstate(all="ignore"):
        mean = reals.mean(dtype=float).item()
    return OutputSummary(*about, first, reals.min().item(), reals.max().item(), mean)


def real_values(output: TensorInfo, array: NDArray[Any]) -> NDArray[Any]:
    """Quantized values and small floats as float32. Indices, bools and text stay as they are."""
    if output.spec.quantization_parameters or array.dtype.kind not in "iubOc":
        return to_floats(array, output.spec, output.label)
    return array


def _as_text(item: object) -> str:
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)


def _text(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
