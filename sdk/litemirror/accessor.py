"""The protocol through which a ``Tensor`` reaches its data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from litemirror.tensor import Tensor


@runtime_checkable
class TensorDataAccessor(Protocol):
    """Whatever holds a tensor's data. A ``Tensor`` uses these three methods and nothing else.

    ``Interpreter`` and ``SignatureRunner`` implement it, and so can a class of your own.
    """

    def copy_data(self, data: Any, tensor: Tensor) -> None:
        """Copy ``data``, exactly as the user passed it, into ``tensor``."""

    def data_from_tensor(self, tensor: Tensor) -> NDArray[Any]:
        """A fresh array of the tensor's values, which the caller owns."""

    def shape_of_tensor(self, tensor: Tensor) -> tuple[int, ...]:
        """The tensor's shape now."""
