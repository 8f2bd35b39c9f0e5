"""One input or output of a graph, and the rules for its shape."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable

from litemirror._core.platforms import PLATFORMS
from litemirror.options import InterpreterOptions
from litemirror.tensor import TensorKind, tensor_label
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidShapeError, UnsupportedDataTypeError
from litemirror_signatures.specs import MAX_RANK, Shape, TensorSpec, format_tensor

_MAX_DIMENSION = 2**31 - 1


class Slot:
    """``shape`` is an input's current shape; an output's is the engine's to tell.

    An array whose dtype is ``ready_dtype`` goes to the engine as it is. Strings never do.
    """

    __slots__ = ("id", "label", "ready_dtype", "shape", "spec")

    def __init__(self, kind: TensorKind, position: int, spec: TensorSpec, id: int) -> None:
        self.id = id
        self.spec = spec
        self.label = tensor_label(kind, position, spec.name)
        self.shape: Shape = spec.shape or ()
        self.ready_dtype = None
        if spec.data_type and spec.data_type is not DataType.STRING:
            try:
                self.ready_dtype = spec.data_type.numpy_dtype
            except UnsupportedDataTypeError as error:
                raise UnsupportedDataTypeError(
                    f"{self.label} cannot be copied: {error}. Export it as a plain tensor."
                ) from None

    def checked_shape(
        self, dimensions: Iterable[int], strict: bool, options: InterpreterOptions
    ) -> Shape:
        """``dimensions`` as a shape that this input may be resized to."""
        try:
            shape = tuple(map(operator.index, dimensions))
        except TypeError:
            raise InvalidShapeError(
                f"a shape for {self.label} must be a sequence of integers; got {dimensions!r}"
            ) from None
        refusal = f"cannot resize {self.label} to {shape}"
        if len(shape) > MAX_RANK or not all(0 <= size <= _MAX_DIMENSION for size in shape):
            raise InvalidShapeError(
                f"{refusal}: give at most {MAX_RANK} real sizes, each from 0 to {_MAX_DIMENSION}"
            )
        platform = PLATFORMS[options.platform]
        if not platform.allows_shape(shape):
            raise InvalidShapeError(
                f"{refusal}: the {platform.title} API needs one axis or more, and no size of 0"
            )
        if strict and (reason := self._misfit(shape, self.spec.shape or ())):
            raise InvalidShapeError(
                f"{refusal}: {reason}. Without strict=True the engine tries it."
            )
        if reason := self.too_large(shape, options):
            raise InvalidShapeError(f"{refusal}: {reason}")
        return shape

    def check_dynamic_change(self, shape: Shape) -> None:
        """Refuse a shape that differs from the current one on any but dynamic axes."""
        if reason := self._misfit(shape, self.shape):
            raise InvalidShapeError(self.mismatch(shape, f": {reason}"))

    def mismatch(self, shape: Shape, reason: str = "") -> str:
        return (
            f"{self.label} has shape {self.shape}, got {shape}{reason}. Reshape the data, or call "
            "resize_input_tensor first."
        )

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
