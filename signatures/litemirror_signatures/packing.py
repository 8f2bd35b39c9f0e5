"""Between arrays and the little-endian bytes that a tensor holds on the phone."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidInputByteSizeError
from litemirror_signatures.specs import Shape, byte_count, format_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

_USUAL_TYPES = (DataType.UINT8, DataType.FLOAT32, DataType.FLOAT16, DataType.FLOAT64)
_USUAL_INTEGERS = (DataType.UINT8, DataType.INT32, DataType.INT16, DataType.INT64)


def pack(array: NDArray[Any]) -> bytes:
    """The buffer for ``array``. Elements under 8 bits share bytes, lowest bits first."""
    bits = DataType.from_numpy(array.dtype).bits
    if bits is None:
        return _pack_strings(array)
    if bits < 8:
        items = np.ascontiguousarray(array).view(np.uint8).reshape(-1, 1)
        spread = np.unpackbits(items, axis=1, count=bits, bitorder="little")
        return np.packbits(spread, bitorder="little").tobytes()
    if array.dtype.byteorder == ">":
        return array.byteswap().tobytes()
    return array.tobytes()


def unpack(data: bytes | memoryview, data_type: DataType, shape: Shape, what: str) -> NDArray[Any]:
    """The array in a buffer, which it may share. ``what`` names the tensor in an error."""
    count = math.prod(shape)
    if data_type is DataType.STRING:
        return _unpack_strings(bytes(data), count, what).reshape(shape)
    dtype, bits = data_type.numpy_dtype, data_type.bits or 8
    required = byte_count(data_type, shape) or 0
    if len(data) != required:
        raise InvalidInputByteSizeError(
            f"{what} needs {required} bytes ({format_tensor(data_type, shape)}), got {len(data)}"
            + _factor(len(data), data_type, shape),
            len(data),
            required,
        )
    if bits >= 8:
        return np.frombuffer(data, dtype).reshape(shape)
    spread = np.unpackbits(np.frombuffer(data, np.uint8), count=count * bits, bitorder="little")
    items = np.packbits(spread.reshape(count, bits), axis=1, bitorder="little")
    return items.view(dtype).reshape(shape)


def _pack_strings(array: NDArray[Any]) -> bytes:
    """TFLite's layout: the count, each item's offset and the total as int32, then the items."""
    items = [item.encode() if isinstance(item, str) else item for item in array.flat]
    offsets = itertools.accumulate(map(len, items), initial=4 * (len(items) + 2))
    return np.array([len(items), *offsets], "<i4").tobytes() + b"".join(items)


def _unpack_strings(data: bytes, count: int, what: str) -> NDArray[Any]:
    start = 4 * (count + 2)
    header = np.frombuffer(data, "<i4", count + 2).tolist() if len(data) >= start else []
    offsets = header[1:]
    if header[:2] != [count, start] or offsets[-1] != len(data) or offsets != sorted(offsets):
        raise InvalidInputByteSizeError(
            f"{what} needs {count} strings in TFLite's packed layout (the count, each offset and "
            f"the total size as int32, then the text); the {len(data)} bytes are not that",
            len(data),
            start,
        )
    return np.array([data[a:b] for a, b in itertools.pairwise(offsets)], object)


def _factor(provided: int, data_type: DataType, shape: Shape) -> str:
    """What ``provided`` bytes would be the right size for, and the step that follows from it."""
    for other in (*(_USUAL_INTEGERS if data_type.is_integer else ()), *_USUAL_TYPES):
        if provided == byte_count(other, shape):
            return f", which is that shape in {other}. Convert the values to {data_type}."
    readings = [
        format_tensor(other, fitting)
        for other in dict.fromkeys((data_type, DataType.UINT8, DataType.FLOAT32))
        if (fitting := _similar_shape(provided * 8 // (other.bits or 8), shape))
        and byte_count(other, fitting) == provided > 0
    ]
    if readings:
        return (
            f", which is {' or '.join(readings[:2])}. Bytes never resize a tensor: send "
            f"{format_tensor(data_type, shape)}, or call resize_input_tensor first."
        )
    count, rest = divmod(provided * 8, data_type.bits or 8)
    return (
        f", which is {count} {data_type} values{' and part of another' if rest else ''}, "
        f"not {math.prod(shape)}. Send the whole tensor, or call resize_input_tensor first."
    )


def _similar_shape(count: int, shape: Shape) -> Shape | None:
    """A shape of ``count`` elements with other channels, another square size or another batch."""
    if not shape or 0 in shape:
        return None
    candidates = []
    if len(shape) >= 3 and shape[-1] in (1, 3, 4):
        *batch, _, _, channels = shape
        side = math.isqrt(count // (math.prod(batch) * channels))
        candidates = [(*shape[:-1], other) for other in (4, 3, 1)]
        candidates += [(*batch, side, side, channels)] if side >= 8 else []
    candidates.insert(3, (count // math.prod(shape[1:]), *shape[1:]))
    return next((other for other in candidates if math.prod(other) == count), None)
