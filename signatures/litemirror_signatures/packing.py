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

_USUAL_FLOATS = (DataType.FLOAT32, DataType.FLOAT16, DataType.FLOAT64)
_USUAL_INTEGERS = (DataType.UINT8, DataType.INT32, DataType.INT16, DataType.INT64)

_DECODE = "Decode it first; load_input does that."
_SEND_RAW = "Send the values' own bytes, such as Data(buffer:) gives in Swift."
_FILE_STARTS = {
    b"\x89PNG\r\n": ("a PNG file", _DECODE),
    b"\xff\xd8\xff\xe0": ("a JPEG file", _DECODE),
    b"\xff\xd8\xff\xe1": ("a JPEG file", _DECODE),
    b"\xff\xd8\xff\xdb": ("a JPEG file", _DECODE),
    b"GIF8": ("a GIF file", _DECODE),
    b"RIFF": ("a WAV or WebP file", _DECODE),
    b"\x93NUMPY": ("a .npy file", _DECODE),
    b"bplist00": ("a property list, as NSKeyedArchiver writes", _SEND_RAW),
    b"<?xml ": ("an XML property list or other XML text", _SEND_RAW),
}
"""What people send in place of a tensor's raw bytes, by its first bytes, and the advice."""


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
        reading, advice = _explain_size(data, data_type, shape)
        problem = (
            f"{what} needs {required} bytes ({format_tensor(data_type, shape)}), got {len(data)}, "
            f"which is {reading}"
        )
        raise InvalidInputByteSizeError(
            f"{problem}. {advice}", len(data), required, problem=problem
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
        problem = (
            f"{what} needs {count} strings in TFLite's packed layout (the count, each offset and "
            f"the total size as int32, then the text); the {len(data)} bytes are not that"
        )
        raise InvalidInputByteSizeError(problem, len(data), start, problem=problem)
    return np.array([data[a:b] for a, b in itertools.pairwise(offsets)], object)


def _explain_size(data: bytes | memoryview, data_type: DataType, shape: Shape) -> tuple[str, str]:
    """What bytes of the wrong size seem to be, and the advice that follows from it."""
    for start, explanation in _FILE_STARTS.items():
        if bytes(data[: len(start)]) == start:
            return explanation
    if other := _other_type(data, data_type, shape):
        advice = f"Convert the values to {data_type}."
        if other.is_float and data_type.bits == 8:
            advice = f"Convert the values to {data_type}; copy_floats quantizes them."
        return f"that shape in {other}", advice
    if readings := _other_shapes(len(data), data_type, shape):
        return " or ".join(readings[:2]), (
            f"Bytes never resize a tensor: send {format_tensor(data_type, shape)}, or call "
            "resize_input_tensor first."
        )
    count, rest = divmod(len(data) * 8, data_type.bits or 8)
    part = " and part of another" if rest else ""
    return (
        f"{count} {data_type} values{part}, not {math.prod(shape)}",
        "Send the whole tensor, or call resize_input_tensor first.",
    )


def _other_type(data: bytes | memoryview, data_type: DataType, shape: Shape) -> DataType | None:
    """The usual type in which ``shape`` takes these bytes. Their values choose between two."""
    sized = [t for t in _USUAL_FLOATS + _USUAL_INTEGERS if byte_count(t, shape) == len(data)]
    if len(sized) != 2:
        return sized[0] if sized else None
    float_type, integer_type = sized
    magnitudes = np.abs(np.frombuffer(data, float_type.numpy_dtype))
    if not magnitudes.any():  # Zeros tell nothing. Floats are the usual mistake but for indices.
        holds_indices = data_type.is_integer and data_type.bits != 8
        return integer_type if holds_indices else float_type
    # Read as floats, small integers are subnormal, and negative ones and packed pixels are NaN.
    is_normal = np.finfo(magnitudes.dtype).tiny <= magnitudes.max() < np.float64(1e30)
    return float_type if is_normal else integer_type


def _other_shapes(size: int, data_type: DataType, shape: Shape) -> list[str]:
    """The tensors like this one that take ``size`` bytes, in words."""
    readings = []
    for other in dict.fromkeys((data_type, DataType.UINT8, DataType.FLOAT32)):
        similar = _similar_shape(size * 8 // (other.bits or 8), shape)
        if size and similar and byte_count(other, similar) == size:
            readings.append(format_tensor(other, similar))
    return readings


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
