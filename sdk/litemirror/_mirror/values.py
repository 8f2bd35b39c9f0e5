"""The rules for what may be written to a tensor, and its conversion to an array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror_signatures.data_type import DataType, integer_range
from litemirror_signatures.errors import InvalidInputTypeError, InvalidShapeError, LiteMirrorError
from litemirror_signatures.packing import unpack
from litemirror_signatures.quantization import as_reals
from litemirror_signatures.specs import Shape, TensorSpec

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_KIND_NAMES = {"f": "floats", "b": "bools", "i": "ints", "U": "text"}
_MAX_MEAN_CLIPPING, _MAX_PEAK_CLIPPING = 0.1, 0.5
"""In widths of a quantized range. Values that exceed both are on another scale."""


def to_array(data: object, spec: TensorSpec, shape: Shape, what: str) -> NDArray[Any]:
    """``data`` as an array of the tensor's type, in native byte order. It may share memory.

    Raw bytes and a lone string take on ``shape``; anything else keeps its own, for the caller
    to check. ``what`` names the tensor in errors.
    """
    data_type = spec.data_type or DataType.UNDEFINED
    if data_type is DataType.STRING:
        return _strings(data, shape, what)
    if isinstance(data, bytes | bytearray) or (
        isinstance(data, memoryview) and data.format in ("B", "b", "c")
    ):
        view = memoryview(data)
        flat = view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()
        return unpack(flat, data_type, shape, what)
    array = _rectangular(data, None, what)
    if _is_python_numbers(data):
        return from_numbers(array, data_type, what)
    dtype = data_type.numpy_dtype
    if array.dtype.name != dtype.name:
        raise InvalidInputTypeError(
            f"{what} needs {data_type} values, got " + _type_advice(data, array, spec),
            provided=array.dtype.name,
            required=str(data_type),
        )
    # The view turns an alias such as longlong, which engines refuse, into the type itself.
    return array.astype(dtype, copy=False).view(dtype)


def _rectangular(data: object, dtype: type | None, what: str) -> NDArray[Any]:
    try:
        return np.asarray(data, dtype)
    except ValueError:
        raise InvalidShapeError(f"{what} got ragged lists; make all rows equally long") from None


def _is_python_numbers(data: object) -> bool:
    """False for arrays, also inside lists: they have a type of their own, which is never cast."""
    if not isinstance(data, list | tuple):
        return isinstance(data, int | float | complex) and not isinstance(data, np.generic)
    while isinstance(data, list | tuple) and data:
        data = data[0]
    return not isinstance(data, np.ndarray)


def from_numbers(array: NDArray[Any], data_type: DataType, what: str) -> NDArray[Any]:
    """An array that was made of Python numbers, in ``data_type`` if they fit it."""
    if not array.size:
        return array.astype(data_type.numpy_dtype)
    kinds, expected = _accepted_numbers(data_type)
    if array.dtype.kind not in kinds:
        got = _KIND_NAMES.get(array.dtype.kind, "other values")
        step = " To quantize, use copy_floats." if data_type.is_integer and got == "floats" else ""
        raise InvalidInputTypeError(
            f"{what} is {data_type} and takes {expected}; got {got}.{step}",
            provided=array.dtype.name,
            required=str(data_type),
        )
    if data_type.is_integer:
        low, high = integer_range(data_type)
        if int(array.min()) < low or int(array.max()) > high:
            raise InvalidInputTypeError(
                f"{what} is {data_type}, which holds {low} to {high}; got values from "
                f"{array.min()} to {array.max()}. Scale or clamp them."
            )
        return array.astype(data_type.numpy_dtype)
    return _to_float_type(array, data_type, what)


def _accepted_numbers(data_type: DataType) -> tuple[str, str]:
    """NumPy's letters for the kinds of Python numbers that a type takes, and the same in words."""
    if data_type.is_integer:
        return "iu", "ints in its range"
    if data_type is DataType.BOOL:
        return "b", "bools"
    return "iuf" if data_type.is_float else "iufc", "ints or floats"


def _to_float_type(array: NDArray[Any], data_type: DataType, what: str) -> NDArray[Any]:
    """``array`` rounded to ``data_type``. A finite value that it cannot hold is refused."""
    with np.errstate(over="ignore", invalid="ignore"):
        result = array.astype(data_type.numpy_dtype)
    lost = np.isfinite(array) & ~np.isfinite(result)
    if lost.any():
        raise InvalidInputTypeError(
            f"{what} is {data_type}, which cannot hold {array[lost][0]}. Scale or clamp the values."
        )
    return result


def _type_advice(data: object, array: NDArray[Any], spec: TensorSpec) -> str:
    if array.dtype.kind in "OSUT" and not isinstance(data, np.ndarray):
        return f"{type(data).__name__}. Pass an array, a list of numbers or raw bytes."
    if spec.quantization_parameters and array.dtype.kind == "f":
        return f"{array.dtype.name}. It is quantized: use copy_floats, which quantizes them."
    return (
        f"{array.dtype.name}. Arrays are never cast: if the values are already what the model "
        f"expects, use .astype({str(spec.data_type)!r})."
    )


def _strings(data: object, shape: Shape, what: str) -> NDArray[Any]:
    if isinstance(data, bytearray | memoryview):
        data = bytes(data)
    if isinstance(data, str | bytes):
        items = np.empty((1,) * len(shape), object)
        items.flat[0] = data
    else:
        items = _rectangular(data, object, what).copy()  # The items are replaced below.
    for position, item in enumerate(items.flat):
        if not isinstance(item, str | bytes):
            raise InvalidInputTypeError(
                f"{what} needs str or bytes items, in equally long rows; item {position} is "
                f"{type(item).__name__}"
            )
        try:
            items.flat[position] = item.encode() if isinstance(item, str) else bytes(item)
        except UnicodeEncodeError:
            raise InvalidInputTypeError(
                f"item {position} for {what} has a lone surrogate, which UTF-8 cannot hold; "
                "pass bytes"
            ) from None
    return items


def from_floats(values: ArrayLike, spec: TensorSpec, what: str) -> NDArray[Any]:
    """Real values in the tensor's own type: quantized, or rounded to its float type."""
    data_type = spec.data_type or DataType.UNDEFINED
    try:
        if spec.quantization_parameters:
            return spec.quantization_parameters.quantize(values, data_type)
        reals = as_reals(values)
    except LiteMirrorError as error:
        error.args = (f"{what}: {error}",)
        raise
    if not data_type.is_float:
        raise InvalidInputTypeError(
            f"{what} is {data_type} and not quantized, so floats mean nothing to it; use copy_data"
        )
    return _to_float_type(reals, data_type, what)


def check_in_range(values: ArrayLike, spec: TensorSpec, what: str) -> None:
    """Refuse real values that a quantized tensor would clip grossly. Some saturation is normal."""
    parameters, reals = spec.quantization_parameters, as_reals(values)
    if not (parameters and spec.data_type and reals.size):
        return
    shape = (1,) if parameters.axis is None else reals.shape
    low, high = (
        parameters.dequantize(np.full(shape, end)) for end in integer_range(spec.data_type)
    )
    clipped = np.abs(reals - reals.clip(low, high)) / (high - low)
    if clipped.max() > _MAX_PEAK_CLIPPING and clipped.mean(dtype=float) > _MAX_MEAN_CLIPPING:
        raise InvalidInputTypeError(
            f"{what} is quantized to hold {low.min():.4g} to {high.max():.4g}, and would clip "
            f"values from {reals.min():.4g} to {reals.max():.4g}. Normalize them as the model was "
            f"trained or, if they are already quantized, give them as {spec.data_type}."
        )


def to_floats(array: NDArray[Any], spec: TensorSpec, what: str) -> NDArray[Any]:
    """The real values that a tensor's array stands for."""
    if spec.quantization_parameters:
        return spec.quantization_parameters.dequantize(array)
    if array.dtype.kind in "OSUc":
        raise InvalidInputTypeError(f"{what} holds {spec.data_type}, not real numbers; use numpy()")
    return array if array.dtype == np.float64 else array.astype(np.float32, copy=False)
