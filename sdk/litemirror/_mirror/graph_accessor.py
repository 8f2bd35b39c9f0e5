"""The ``TensorDataAccessor`` that ``Interpreter`` and ``SignatureRunner`` both are."""

from __future__ import annotations

import operator
import reprlib
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from litemirror._mirror.graph import Graph
from litemirror._mirror.slot import Slot
from litemirror.accessor import TensorDataAccessor
from litemirror.engines.signals import reraise_from_handler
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
    """Finds a tensor's slot in one graph, and leaves the rest to that graph.

    The three steps of an inference each have a direct path for a graph with ``native_calls``. It
    takes the lock as ``Turns.take`` does but spares the calls, which the smallest models feel.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._turns = graph.turns
        self._input_slots = dict(enumerate(graph.inputs))
        self._output_slots = dict(enumerate(graph.outputs))

    def allocate_tensors(self) -> None:
        """Plan memory for the inputs' shapes. After a resize, all inputs must be written again."""
        self._turns.take(self._graph.allocate)

    def copy_data(self, data: Any, tensor: Tensor) -> None:
        """Copy raw bytes, an array or Python numbers into an input of this graph."""
        slot = self._input_slots.get(tensor.index)
        if tensor.accessor is not self or tensor.kind is not _INPUT or slot is None:
            slot = self._slot_of(tensor)
            if tensor.kind is _OUTPUT:
                message = f"{slot.label} cannot be written; write an input"
                raise slot.error(CopyToOutputTensorError, message)
        graph, turns = self._graph, self._turns
        lock = turns.lock
        try:
            lock.acquire()
            engine = graph.native_calls
            if (
                engine is not None
                and not turns.busy
                and type(data) is ndarray
                and data.dtype is slot.ready_dtype
                and data.shape == slot.shape
            ):
                write = engine.native_write
                write(slot.id, data, graph.index)
                return
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # Ctrl-C came while this thread waited for the lock.
                pass
        turns.take(graph.write, slot, data)

    def data_from_tensor(self, tensor: Tensor) -> NDArray[Any]:
        """A fresh array with the values of a tensor of this graph."""
        slot = self._output_slots.get(tensor.index)
        if tensor.accessor is not self or tensor.kind is not _OUTPUT or slot is None:
            slot = self._slot_of(tensor)
            if tensor.kind is _INPUT:
                return self._turns.take_to_read(self._graph.read_input, slot)
        graph, turns = self._graph, self._turns
        lock = turns.lock
        try:
            lock.acquire()
            engine = graph.native_calls
            if engine is not None and not turns.busy:
                read = engine.native_read
                array = read(slot.id, graph.index)
                if type(array) is ndarray:
                    return array
        except ValueError as error:  # The checked path below knows what it means.
            reraise_from_handler(error)
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # Ctrl-C came while this thread waited for the lock.
                pass
        return turns.take_to_read(graph.read_output, slot)

    def shape_of_tensor(self, tensor: Tensor) -> tuple[int, ...]:
        """The current shape of a tensor of this graph. An output's can change with each invoke."""
        return self._turns.take_to_read(self._graph.shape, self._slot_of(tensor))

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
                f"the graph has no {kind.value} at index {quoted(index)}; {valid}",
                index=index,
                count=len(slots),
            ) from None

    def _slot_of(self, tensor: Tensor) -> Slot:
        owner = tensor.accessor
        if not isinstance(owner, GraphAccessor) or owner._graph is not self._graph:
            raise UnknownTensorError(
                f"{tensor.kind.value} {tensor.name!r} belongs to another graph; use the tensor's "
                "own methods, or look it up on this accessor",
                name=tensor.name,
            )
        return self._slot(tensor.kind, tensor.index)


def quoted(key: object) -> str:
    """A name or an index for a message. Anything else, such as a file's bytes, is cut short."""
    return repr(key) if isinstance(key, str) else reprlib.repr(key)
