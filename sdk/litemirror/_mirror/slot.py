"""One input or output of a graph, and the rules for its shape."""

from __future__ import annotations

import math
import operator
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from numpy import bool_, ndarray

from litemirror._mirror.platforms import PLATFORMS
from litemirror._mirror.values import to_array
from litemirror.options import InterpreterOptions
from litemirror.tensor import TensorKind, tensor_label
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import (
    InvalidShapeError,
    TensorError,
    UnsupportedDataTypeError,
    wrong_option,
)
from litemirror_signatures.specs import MAX_RANK, Shape, TensorSpec, format_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

_Error = TypeVar("_Error", bound=TensorError)

_MAX_DIMENSION = 2**31 - 1


class Slot:
    """``shape`` is an input's current shape; an output's is the engine's to tell.

    An array whose dtype is ``ready_dtype`` goes to the engine as it is. Strings never do.
    """

    __slots__ = ("id", "kind", "label", "position", "ready_dtype", "shape", "spec")

    def __init__(self, kind: TensorKind, position: int, spec: TensorSpec, id: int) -> None:
        self.kind = kind
        self.position = position
        self.spec = spec
        self.id = id
        self.label = tensor_label(kind, position, spec.name)
        self.shape: Shape = spec.shape or ()
        self.ready_dtype = None
        if spec.data_type and spec.data_type is not DataType.STRING:
            try:
                self.ready_dtype = spec.data_type.numpy_dtype
            except UnsupportedDataTypeError as error:
                message = f"{self.label} cannot be copied: {error}. Export it as a plain tensor."
                raise self.error(UnsupportedDataTypeError, message) from None

    def error(self, kind: type[_Error], message: str, **attributes: object) -> _Error:
        """An error that carries this tensor's name and position."""
        return kind(message, name=self.spec.name, index=self.position, **attributes)

    def array(self, data: object) -> NDArray[Any]:
        """``data`` as an array of this input's type, whatever its shape."""
        try:
            return to_array(data, self.spec, self.shape, self.label)
        except TensorError as error:
            error.name, error.index = self.spec.name, self.position
            raise

    def exact_array(self, data: object) -> NDArray[Any]:
        """``data`` as an array of this input's type and current shape."""
        if type(data) is ndarray and data.dtype is self.ready_dtype and data.shape == self.shape:
            return data
        array = self.array(data)
        if array.shape != self.shape:
            raise self._mismatch(array.shape)
        return array

    def checked_shape(
        self, dimensions: Iterable[int], strict: bool, options: InterpreterOptions
    ) -> Shape:
        """``dimensions`` as a shape that this input may be resized to."""
        if not isinstance(strict, int | bool_ | None):
            raise wrong_option("strict", "True or False", strict)
        try:
            shape = tuple(map(operator.index, dimensions))
        except TypeError:
            given = reprlib.repr(dimensions)
            message = f"a shape for {self.label} must be a sequence of integers; got {given}"
            raise self.error(InvalidShapeError, message) from None
        if reason := self._why_not_resized(shape, strict, options):
            shown = shape if len(shape) <= MAX_RANK else f"{len(shape)} axes"
            message = f"cannot resize {self.label} to {shown}: {reason}"
            raise self.error(InvalidShapeError, message, provided=shape)
        return shape

    def check_dynamic_change(self, shape: Shape) -> None:
        """Refuse a shape that differs from the current one on any but dynamic axes."""
        if reason := self._misfit(shape, self.shape):
            raise self._mismatch(shape, f": {reason}")

    def too_large(self, shape: Shape, options: InterpreterOptions) -> str | None:
        """Why a tensor of ``shape`` is over the limit, if it is."""
        data_type = self.spec.data_type
        bits = (data_type and data_type.bits) or 64  # A string takes at least its pointer.
        # Empty axes count as 1, since engines and NumPy overflow on the others all the same.
        size = math.prod(size or 1 for size in shape) * bits // 8
        if size <= options.max_tensor_bytes:
            return None
        return (
            f"{format_tensor(data_type, shape)} takes {size} bytes, and max_tensor_bytes is "
            f"{options.max_tensor_bytes}. Use a smaller shape, or raise that option."
        )

    def _why_not_resized(
        self, shape: Shape, strict: bool, options: InterpreterOptions
    ) -> str | None:
        if len(shape) > MAX_RANK or not all(0 <= size <= _MAX_DIMENSION for size in shape):
            return f"give at most {MAX_RANK} real sizes, each from 0 to {_MAX_DIMENSION}"
        platform = PLATFORMS[options.platform]
        if not platform.allows_shape(shape):
            return f"the {platform.title} API needs one axis or more, and no size of 0"
        if strict and (reason := self._misfit(shape, self.spec.shape or ())):
            return f"{reason}. Without strict=True the engine tries it."
        return self.too_large(shape, options)

    def _mismatch(self, shape: Shape, reason: str = "") -> InvalidShapeError:
        message = (
            f"{self.label} has shape {self.shape}, got {shape}{reason}. Reshape the data, or call "
            "resize_input_tensor first."
        )
        return self.error(InvalidShapeError, message, provided=shape, required=self.shape)

    def _misfit(self, shape: Shape, base: Shape) -> str | None:
        declared = self.spec.shape_signature
        if declared is None:
            return None
        if len(shape) == len(declared) != len(base):  # Back from a resize to another rank.
            base = declared
        if len(shape) != len(base):
            return f"it has {len(base)} axes, not {len(shape)}"
        for axis, (size, fixed) in enumerate(zip(shape, base, strict=True)):
            if size != fixed and (len(base) != len(declared) or declared[axis] >= 0):
                return f"axis {axis} is fixed at {fixed}, not {size}"
        return None
