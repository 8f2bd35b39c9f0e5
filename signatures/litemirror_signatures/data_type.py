"""One element type for all formats, and each format's code for it."""

from __future__ import annotations

import enum
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror_signatures.errors import UnsupportedDataTypeError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_FORMATS = ("onnx", "tflite", "mnn", "paddle")


class DataType(enum.Enum):
    """A tensor's element type. Conversions are exact, or raise ``UnsupportedDataTypeError``.

    >>> DataType.from_code("onnx", 12)
    <DataType.UINT32: 'uint32'>
    >>> DataType.UINT32.code("tflite")
    15
    """

    # NumPy's or ml_dtypes' name, bits, then the codes in the order of _FORMATS.
    FLOAT32 = "float32", 32, 1, 0, 1, 5
    FLOAT16 = "float16", 16, 10, 1, 19, 4
    FLOAT64 = "float64", 64, 11, 10, 2, 6
    BFLOAT16 = "bfloat16", 16, 16, 18, 14, 22
    INT8 = "int8", 8, 3, 9, 6, 21
    INT16 = "int16", 16, 5, 7, 5, 1
    INT32 = "int32", 32, 6, 2, 3, 2
    INT64 = "int64", 64, 7, 4, 9, 3
    UINT8 = "uint8", 8, 2, 3, 4, 20
    UINT16 = "uint16", 16, 4, 16, 17, None
    UINT32 = "uint32", 32, 12, 15, None, None
    UINT64 = "uint64", 64, 13, 12, None, None
    BOOL = "bool", 8, 9, 6, 10, 0
    STRING = "string", None, 8, 5, 7, 25
    COMPLEX64 = "complex64", 64, 14, 8, 8, 23
    COMPLEX128 = "complex128", 128, 15, 11, 18, 24
    FLOAT8_E4M3FN = "float8_e4m3fn", 8, 17, 21, None, None
    FLOAT8_E4M3FNUZ = "float8_e4m3fnuz", 8, 18, None, None, None
    FLOAT8_E5M2 = "float8_e5m2", 8, 19, 22, None, None
    FLOAT8_E5M2FNUZ = "float8_e5m2fnuz", 8, 20, None, None, None
    UINT4 = "uint4", 4, 21, 20, None, None
    INT4 = "int4", 4, 22, 17, None, None
    FLOAT4_E2M1FN = "float4_e2m1fn", 4, 23, None, None, None
    FLOAT8_E8M0FNU = "float8_e8m0fnu", 8, 24, None, None, None
    UINT2 = "uint2", 2, 25, None, None, None
    INT2 = "int2", 2, 26, 19, None, None
    FLOAT6_E2M3FN = "float6_e2m3fn", 6, 27, None, None, None
    FLOAT6_E3M2FN = "float6_e3m2fn", 6, 28, None, None, None
    RESOURCE = "resource", None, None, 13, 20, None
    VARIANT = "variant", None, None, 14, 21, None
    UNDEFINED = "undefined", None, 0, None, 0, None

    _bits: int | None
    _codes: dict[str, int | None]

    def __new__(cls, name: str, bits: int | None = None, *codes: int | None) -> DataType:
        member = object.__new__(cls)
        member._value_ = name
        member._bits = bits
        member._codes = dict(zip(_FORMATS, codes, strict=True))
        return member

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def bits(self) -> int | None:
        """Bits of one stored element; None where that is not fixed, as for strings."""
        return self._bits

    @property
    def is_integer(self) -> bool:
        """True for signed and unsigned integers of any width; False for bool."""
        return "INT" in self.name

    @property
    def is_float(self) -> bool:
        """True for real floating-point types of any width."""
        return "FLOAT" in self.name

    @functools.cached_property
    def numpy_dtype(self) -> np.dtype[Any]:
        """The dtype of this type's arrays: ``object`` for strings, a byte each below 8 bits."""
        if self is DataType.STRING:
            return np.dtype(object)
        if self.bits is None:
            raise UnsupportedDataTypeError(f"{self} tensors hold no values that NumPy can show")
        if self.bits >= 8 and not self.name.startswith(("BFLOAT", "FLOAT8")):
            return np.dtype(str(self))
        import ml_dtypes  # Slow to import, and few models need it.

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, str(self)))
        return dtype

    @classmethod
    def from_numpy(cls, dtype: DTypeLike) -> DataType:
        """The type of arrays of ``dtype``, in either byte order."""
        try:
            resolved = np.dtype(dtype)
            return cls.STRING if resolved.kind in "OSUT" else cls(resolved.name)
        except (TypeError, ValueError):
            raise UnsupportedDataTypeError(f"no tensor holds NumPy's type {dtype}") from None

    @classmethod
    def from_code(cls, format: str, code: int) -> DataType:
        """The type that ``code`` stands for in a "tflite", "onnx", "mnn" or "paddle" file."""
        for member in cls:
            if code is not None and member._code(format) == code:
                return member
        raise UnsupportedDataTypeError(f"{format} has no known element type with code {code}")

    def code(self, format: str) -> int:
        """This type's code in a "tflite", "onnx", "mnn" or "paddle" file."""
        code = self._code(format)
        if code is None:
            raise UnsupportedDataTypeError(f"{format} has no {self} type")
        return code

    def _code(self, format: str) -> int | None:
        if format not in _FORMATS:
            raise UnsupportedDataTypeError(
                f"no type codes for format {format!r}; use one of {', '.join(_FORMATS)}"
            )
        return self._codes[format]


def integer_range(data_type: DataType) -> tuple[int, int]:
    """The lowest and the highest value of an integer type."""
    count = 1 << (data_type.bits or 0)
    low = 0 if data_type.name.startswith("U") else -count // 2
    return low, low + count - 1
