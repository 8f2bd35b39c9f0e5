"""The ``TensorDataAccessor`` that ``Interpreter`` and ``SignatureRunner`` both are."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from litemirror._core.graph import Graph
from litemirror._core.slot import Slot
from litemirror.accessor import TensorDataAccessor
from litemirror.tensor import Tensor, TensorKind
from litemirror_signatures.errors import (
    CopyToOutputTensorError,
    InvalidTensorIndexError,
    UnknownTensorError,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

_INPUT, _OUTPUT = TensorKind.INPUT, TensorKind.OUTPUT


class GraphAccessor(TensorDataAccessor):
    """Finds a tensor's slot in one graph, and leaves the rest to that graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._input_slots = dict(enumerate(graph.inputs))
        self._output_slots = dict(enumerate(graph.outputs))

    def allocate_tensors(self) -> None:
        """Plan memory for the inputs' shapes. After a resize, all inputs must be written again."""
        self._graph.allocate()

    def copy_data(self, data: Any, tensor: Tensor) -> None:
        """Copy raw bytes, an array or Python numbers into an input of this graph."""
        slot = self._input_slots.get(tensor.index)
        if tensor.accessor is not self or tensor.kind is not _INPUT or slot is None:
            slot = self._slot_of(tensor)
            if tensor.kind is _OUTPUT:
                raise CopyToOutputTensorError(f"{slot.label} cannot be written; write an input")
        self._graph.write(slot, data)

    def data_from_tensor(self, tensor: Tensor) -> NDArray[Any]:
        """A fresh array with the values of a tensor of this graph."""
        slot = self._output_slots.get(tensor.index)
        if tensor.accessor is not self or tensor.kind is not _OUTPUT or slot is None:
            slot = self._slot_of(tensor)
            if tensor.kind is _INPUT:
                return self._graph.read_input(slot)
        return self._graph.read_output(slot)

    def shape_of_tensor(self, tensor: Tensor) -> tuple[int, ...]:
        """The current shape of a tensor of this graph. An output's can change with each invoke."""
        return self._graph.shape(self._slot_of(tensor), tensor.kind)

    def _tensor(self, kind: TensorKind, index: int, name_in_signature: str | None = None) -> Tensor:
        spec = self._slot(kind, index).spec
        return Tensor(self, kind, operator.index(index), spec, name_in_signature)

    def _slot(self, kind: TensorKind, index: int) -> Slot:
        self._graph.check_open()
        slots = self._input_slots if kind is _INPUT else self._output_slots
        try:
            return slots[operator.index(index)]
        except (KeyError, TypeError):
            valid = f"use 0 to {len(slots) - 1}" if slots else "it has none"
            raise InvalidTensorIndexError(
                f"the graph has no {kind.value} at index {index!r}; {valid}"
            ) from None

    def _slot_of(self, tensor: Tensor) -> Slot:
        owner = tensor.accessor
        if not isinstance(owner, GraphAccessor) or owner._graph is not self._graph:
            raise UnknownTensorError(
                f"{tensor.kind.value} {tensor.name!r} belongs to another graph; use the tensor's "
                "own methods, or look it up on this accessor"
            )
        return self._slot(tensor.kind, tensor.index)
