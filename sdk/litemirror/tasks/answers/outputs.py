"""A model's outputs as they are, where no decoder reads them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._common.reports import json_fields
from litemirror._mirror.graph_info import TensorInfo
from litemirror.tasks.answers.base import Answer, Thresholds
from litemirror.tasks.answers.gaps import Gap
from litemirror.tasks.answers.written import Written
from litemirror_signatures.data_type import DataType
from litemirror_signatures.specs import Shape, format_tensor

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


class Outputs(Answer[Sequence[tuple[TensorInfo, NDArray[Any]]]]):
    part = "outputs"
    in_words = "its outputs"
    app_type = "TensorData"
    is_app_list = True
    is_in_json = False

    @classmethod
    def parts(cls, value: Any) -> dict[str, Any]:
        return {}  # Every result has its outputs.

    def lines(self, top: int) -> Iterator[str]:
        for output in self.value:
            summary = summarize(*output)
            yield summary.heading
            yield f"  {summary}"

    def to_dict(self) -> dict[str, Any]:
        return {}  # Every result has their summaries.

    def read(self, written: Written) -> Any:
        return self.value  # JSON has nothing of it that could differ.

    def gaps(self, actual: Outputs, heads: Sequence[Thresholds]) -> Iterator[Gap]:
        """Exports shuffle their outputs, so each is held against the nearest that is left."""
        left = [tensor.real_values(array) for tensor, array in actual.value]
        for position, (tensor, array) in enumerate(self.value):
            ours = tensor.real_values(array)
            distances = [values_distance(ours, theirs) for theirs in left]
            size = min(distances, default=math.inf)
            if math.isinf(size):
                yield Gap("values", size, f"output {position} has another shape, or NaN")
            else:
                del left[distances.index(size)]
                yield Gap("values", size, f"output {position} is {size:.1%} off")


def summarize(output: TensorInfo, array: NDArray[Any]) -> OutputSummary:
    about = output.position, output.name, DataType.from_numpy(array.dtype), array.shape
    if array.dtype.kind in "Oc":
        return OutputSummary(*about, tuple(map(_as_text, array.flat[:_SHOWN_VALUES])))
    reals = output.real_values(array)
    first = tuple(reals.flat[:_SHOWN_VALUES].tolist())
    if reals.size <= _SHOWN_VALUES:
        return OutputSummary(*about, first)
    with np.errstate(all="ignore"):
        mean = reals.mean(dtype=float).item()
    return OutputSummary(*about, first, reals.min().item(), reals.max().item(), mean)


def values_distance(expected: NDArray[Any], actual: NDArray[Any]) -> float:
    """For indices, bools and text, it is the fraction that differs."""
    if expected.squeeze().shape != actual.squeeze().shape:
        return math.inf
    ours, theirs = expected.ravel(), actual.ravel()
    if not {ours.dtype.kind, theirs.dtype.kind} <= {"f", "c"}:
        return float(np.count_nonzero(ours != theirs) / max(ours.size, 1))
    differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    error = np.linalg.norm(np.abs(ours[differs] - theirs[differs]).astype(float))
    if not np.isfinite(error):
        return math.inf
    sizes = [np.linalg.norm(np.abs(v[np.isfinite(v)]).astype(float)) for v in (ours, theirs)]
    return float(error / max(sizes)) if error else 0.0


def _as_text(item: object) -> str:
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)


def _text(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
