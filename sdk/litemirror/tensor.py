"""The handle on one input or output."""

from __future__ import annotations

import contextlib
import enum
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import attrs
import numpy as np

from litemirror._mirror.values import check_in_range, from_floats, to_floats
from litemirror.accessor import TensorDataAccessor
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidShapeError, LiteMirrorError, TensorError
from litemirror_signatures.packing import pack
from litemirror_signatures.quantization import QuantizationParameters
from litemirror_signatures.specs import TensorSpec, byte_count, format_tensor

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

_T = TypeVar("_T")


class TensorKind(enum.Enum):
    """Which side of its graph a tensor is on."""

    INPUT = "input"
    OUTPUT = "output"


@attrs.frozen(repr=False)
class Tensor:
    """A live handle: it holds no data, and asks its accessor each time.

    ``index`` is the position among its graph's inputs or outputs, also when reached by name.
    """

    # Strong, and never held in return: a tensor alone keeps its interpreter alive, and dropping
    # the last one frees the engine at once.
    accessor: TensorDataAccessor
    kind: TensorKind
    index: int
    spec: TensorSpec
    name_in_signature: str | None = None

    @property
    def name(self) -> str:
        """The name in the graph, which a signature's name need not resemble."""
        return self.spec.name

    @property
    def data_type(self) -> DataType | None:
        """The element type. Where the file declares none, it is None until there is data."""
        if self.spec.data_type is None:
            with contextlib.suppress(LiteMirrorError):
                return DataType.from_numpy(self.numpy().dtype)
        return self.spec.data_type

    @property
    def quantization_parameters(self) -> QuantizationParameters | None:
        """None when the tensor is not quantized."""
        return self.spec.quantization_parameters

    @property
    def shape_signature(self) -> tuple[int, ...] | None:
        """The declared shape, with -1 on dynamic axes."""
        return self.spec.shape_signature

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape now. An output's is provisional until allocation, or even until invoke."""
        return tuple(self.accessor.shape_of_tensor(self))

    @property
    def num_elements(self) -> int:
        """The product of ``shape``: 1 for a scalar."""
        return math.prod(self._sizes())

    @property
    def num_bytes(self) -> int:
        """The length of ``data()``. For strings it depends on the data, so that is read."""
        count = byte_count(self.spec.data_type, self._sizes())
        return len(self.data()) if count is None else count

    def copy_data(self, data: Any) -> None:
        """Write raw bytes of the exact count, an array of the exact type and shape, or numbers."""
        self.accessor.copy_data(data, self)

    def copy_floats(self, values: ArrayLike) -> None:
        """Write real values, quantizing them if need be. Values on another scale are refused."""
        array = self._apply(from_floats, values)
        self._apply(check_in_range, values)
        self.accessor.copy_data(array, self)

    def numpy(self) -> NDArray[Any]:
        """A copy of the values in the tensor's own type. Strings come as ``bytes`` objects."""
        return self.accessor.data_from_tensor(self)

    def data(self) -> bytes:
        """The bytes that the phone would see."""
        return pack(self.numpy())

    def floats(self) -> NDArray[Any]:
        """The real values, dequantized if need be: float32, or float64 from a float64 tensor."""
        return self._apply(to_floats, self.numpy())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor is read by copying; there is no view of engine memory")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        try:
            layout = format_tensor(self.spec.data_type, self._sizes())
        except LiteMirrorError:
            layout = f"{self.spec.data_type}, closed"
        alias = "" if self.name_in_signature is None else f" as {self.name_in_signature!r}"
        quantization = f", {self.quantization_parameters}" if self.quantization_parameters else ""
        return f"<Tensor {self._label}{alias}: {layout}{quantization}>"

    def _sizes(self) -> tuple[int, ...]:
        """The shape, also where the platform would refuse to tell it."""
        try:
            return self.shape
        except InvalidShapeError as error:
            if error.provided is None:
                raise
            return error.provided

    def _apply(self, function: Callable[..., _T], values: object) -> _T:
        try:
            return function(values, self.spec, self._label)
        except TensorError as error:
            error.name, error.index = self.name, self.index
            raise

    @property
    def _label(self) -> str:
        return tensor_label(self.kind, self.index, self.name)


def tensor_label(kind: TensorKind, index: int, name: str) -> str:
    """How messages name a tensor."""
    return f"{kind.value} {index} {name!r}"
