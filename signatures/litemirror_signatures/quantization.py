"""The affine map between real values and a quantized tensor's integers."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror_signatures.data_type import DataType, integer_range
from litemirror_signatures.errors import (
    InvalidInputTypeError,
    InvalidOptionError,
    InvalidShapeError,
    UnsupportedDataTypeError,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def _scales(scale: Any) -> float | tuple[float, ...]:
    with np.errstate(over="ignore"):
        values = np.asarray(scale, np.float32)
    if values.ndim > 1 or not np.all(np.isfinite(values) & (values > 0)):
        raise InvalidOptionError(f"a scale must be a positive, finite number; got {scale!r}")
    return tuple(values.tolist()) if values.ndim else float(values)


def _zero_points(zero_point: Any) -> int | tuple[int, ...]:
    try:
        if np.ndim(zero_point):
            return tuple(map(operator.index, zero_point))
        return operator.index(zero_point)
    except TypeError:
        raise InvalidOptionError(f"a zero point must be an integer; got {zero_point!r}") from None


@attrs.frozen
class QuantizationParameters:
    """``real = scale * (quantized - zero_point)``, for a whole tensor or along ``axis``.

    >>> QuantizationParameters(0.5, 10).quantize([0.25, -0.25, 1000.0], DataType.UINT8)
    array([ 11,   9, 255], dtype=uint8)
    """

    scale: float | tuple[float, ...] = attrs.field(converter=_scales)
    zero_point: int | tuple[int, ...] = attrs.field(converter=_zero_points)
    axis: int | None = None

    def __attrs_post_init__(self) -> None:
        shape = np.shape(self.scale)
        if shape != np.shape(self.zero_point) or bool(shape) == (self.axis is None):
            raise InvalidOptionError(
                "give one scale and one zero point, or equally many of each and an axis; got "
                f"{np.size(self.scale)} and {np.size(self.zero_point)}, with axis={self.axis}"
            )

    def __str__(self) -> str:
        if self.axis is None:
            return f"scale {self.scale:.7g}, zero point {self.zero_point}"
        return f"{np.size(self.scale)} scales along axis {self.axis}"

    def quantize(self, values: ArrayLike, data_type: DataType) -> NDArray[Any]:
        """The integers that TFLite's reference QUANTIZE kernel gives for ``values``."""
        if not data_type.is_integer or data_type.bits == 64:
            raise UnsupportedDataTypeError(
                f"cannot quantize to {data_type}; use an integer type of at most 32 bits"
            )
        with np.errstate(over="ignore"):
            reals = as_reals(values).astype(np.float32)
            if np.isnan(reals).any():
                raise InvalidInputTypeError("NaN cannot be quantized; replace it with a number")
            scale, zero_point = self._aligned(reals.shape)
            # The kernel divides in float32. Adding the half in float64 then loses nothing.
            steps = (reals / scale).astype(np.float64)
        rounded = np.trunc(steps + np.copysign(0.5, steps)) + zero_point
        saturated = np.asarray(np.clip(rounded, *integer_range(data_type)), np.int64)
        return saturated.astype(data_type.numpy_dtype)

    def dequantize(self, values: ArrayLike) -> NDArray[np.float32]:
        """The float32 values that the integers ``values`` stand for."""
        quantized = as_reals(values)
        scale, zero_point = self._aligned(quantized.shape)
        # Small integers and their differences are exact in float32, which is much faster.
        is_small = quantized.dtype.kind in "iu" and quantized.itemsize <= 2
        is_exact = is_small and all(abs(point) < 2**23 for point in zero_point.flat)
        exact_type = np.float32 if is_exact else np.float64
        reals: NDArray[Any] = quantized.astype(exact_type)
        reals -= zero_point.astype(exact_type)
        reals *= scale
        return reals.astype(np.float32, copy=False)

    def _aligned(self, shape: tuple[int, ...]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Scales and zero points, shaped to broadcast against an array of ``shape``."""
        scale = np.asarray(self.scale, np.float32)
        zero_point = np.asarray(self.zero_point, np.float64)
        if self.axis is None:
            return scale, zero_point
        if not -len(shape) <= self.axis < len(shape) or shape[self.axis] != scale.size:
            raise InvalidShapeError(f"{self} do not fit values of shape {shape}")
        along = [1] * len(shape)
        along[self.axis] = -1
        return scale.reshape(along), zero_point.reshape(along)


def as_reals(values: ArrayLike) -> NDArray[Any]:
    """``values`` as an array of integers or floats. Text is refused, not parsed."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidShapeError("the values are ragged; make their rows equally long") from None
    data_type = DataType.from_numpy(array.dtype)
    if not (data_type.is_float or data_type.is_integer):
        raise InvalidInputTypeError(f"expected real numbers, got {array.dtype} values")
    return array


def declared_quantization(
    data_type: DataType, scales: NDArray[Any], zero_points: NDArray[Any], axis: int
) -> QuantizationParameters | None:
    """A file's parameters as a value. Files leave a zero scale on what is not quantized."""
    if not data_type.is_integer or not scales.size or not scales.any():
        return None
    if not zero_points.size:
        zero_points = np.zeros(scales.size, np.int64)
    if scales.size == 1:
        return QuantizationParameters(scales.item(), zero_points.item(0))
    if zero_points.size == 1:
        zero_points = zero_points.repeat(scales.size)
    return QuantizationParameters(scales.ravel(), zero_points.ravel().tolist(), axis)
