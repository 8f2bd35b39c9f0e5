"""The expected tensor, in the form in which it is compared."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from litemirror.inputs.recipes import ImageRecipe, as_picture, layout_of
from litemirror_signatures.data_type import DataType, integer_range

if TYPE_CHECKING:
    from numpy.typing import NDArray

_HUGE = 1e30

Line = tuple["NDArray[Any]", "NDArray[Any]"]
"""Slope and offset, one or one a channel, of ``actual = slope * expected + offset``."""


def as_reals(array: NDArray[Any]) -> NDArray[Any]:
    """Float64 values that can be squared and summed, whatever the bytes were."""
    reals: NDArray[Any] = np.nan_to_num(array.astype(float), nan=_HUGE).clip(-_HUGE, _HUGE)
    return reals


class Target(NamedTuple):
    """``values`` has rows, columns and channels. What is no image is one long column."""

    values: NDArray[Any]
    data_type: DataType
    layout: str | None
    span: float

    @classmethod
    def of(cls, array: NDArray[Any], recipe: ImageRecipe | None) -> Target:
        shape = array.shape
        layout = recipe.layout if recipe else layout_of(shape)
        if layout and min(shape[layout.index(axis)] for axis in "HW") < 2:
            layout = None
        values = cls(array, DataType.UNDEFINED, layout, 0).picture(array)
        span = float(np.ptp(values) or np.abs(values).max() or 1)
        return cls(values, DataType.from_numpy(array.dtype), layout, span)

    def picture(self, array: NDArray[Any]) -> NDArray[Any]:
        """An array of the tensor's shape, in the form of ``values``."""
        return as_reals(as_picture(array, self.layout) if self.layout else array.reshape(-1, 1, 1))

    @property
    def is_integer(self) -> bool:
        return not self.data_type.is_float

    @property
    def limits(self) -> tuple[int, int] | None:
        """The range of a type that values are quantized to."""
        is_small = self.data_type.is_integer and self.data_type.bits in (8, 16)
        return integer_range(self.data_type) if is_small else None
