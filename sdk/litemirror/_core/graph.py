"""The state of one graph and every check on it, for both accessors and all engines."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterable, Sequence
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from litemirror._core.slot import Slot
from litemirror._core.values import to_array
from litemirror.engines import Engine
from litemirror.options import InterpreterOptions
from litemirror.tensor import TensorKind
from litemirror_signatures.declaration import GraphSpec
from litemirror_signatures.errors import (
    AllocateTensorsRequiredError,
    AllocationError,
    ClosedError,
    InvalidShapeError,
    InvokeRequiredError,
    LiteMirrorError,
    UnwrittenInputWarning,
)
from litemirror_signatures.specs import Shape

if TYPE_CHECKING:
    from numpy.typing import NDArray

Keyed = tuple[tuple[Any, Slot], ...]
"""Slots, each with the position or the name by which an accessor knows it."""


class Shared:
    """What all graphs of an interpreter share. One lock covers them, as they share variables."""

    __slots__ = ("duration_ns", "lock", "options")

    def __init__(self, options: InterpreterOptions) -> None:
        self.options = options
        self.lock = threading.RLock()
        self.duration_ns: int | None = None


class Graph:
    """Whether a graph is allocated, which inputs are written, and whether outputs are valid.

    A resize reaches the engine only with the next allocation.

    ``write``, ``invoke``, ``read`` and ``run`` are the hot path: they repeat the test for a ready
    array and take the lock by hand, because a call or a ``with`` costs a tenth of a small model.
    """

    def __init__(self, index: int, spec: GraphSpec, engine: Engine, shared: Shared) -> None:
        self.inputs = _slots(TensorKind.INPUT, spec.inputs, spec.input_ids)
        self.outputs = _slots(TensorKind.OUTPUT, spec.outputs, spec.output_ids)
        self._index = index
        self._engine = engine
        self._shared = shared
        self._lock = shared.lock
        self._closed = False
        self._allocated = False
        self._invoked = False
        self._unwritten: set[Slot] = set()

    @property
    def state(self) -> str:
        if self._closed:
            return "closed"
        return "invoked" if self._invoked else "allocated" if self._allocated else "not allocated"

    def check_open(self) -> None:
        if self._closed:
            raise ClosedError("the interpreter is closed; make a new one")

    def shape(self, slot: Slot, kind: TensorKind) -> Shape:
        with self._lock:
            self.check_open()
            return (
                slot.shape if kind is TensorKind.INPUT else self._engine.shape(self._index, slot.id)
            )

    def resize(self, slot: Slot, dimensions: Iterable[int], strict: bool) -> None:
        with self._lock:
            self.check_open()
            self._set_shape(slot, slot.checked_shape(dimensions, strict, self._shared.options))

    def restore_shapes(self) -> None:
        with self._lock:
            for slot in self.inputs:
                self._set_shape(slot, slot.spec.shape or ())

    def allocate(self) -> None:
        with self._lock:
            if self._allocated:
                return
            self.check_open()
            for slot in self.inputs:
                self._check_size(slot, slot.shape)
            self._engine.allocate(self._index, {slot.id: slot.shape for slot in self.inputs})
            for slot in self.outputs:
                self._check_size(slot, self._engine.shape(self._index, slot.id))
            self._unwritten = set(self.inputs)
            self._allocated = True

    def write(self, slot: Slot, data: Any) -> None:
        lock = self._lock
        lock.acquire()
        try:
            if not self._allocated:
                raise self._unready(f"write {slot.label}")
            if not (
                type(data) is ndarray
                and data.dtype is slot.ready_dtype
                and data.shape == slot.shape
            ):
                data = self._exact(slot, data)
            self._engine.write(self._index, slot.id, data)
            if self._unwritten:
                self._unwritten.discard(slot)
        finally:
            lock.release()

    def invoke(self, stacklevel: int = 3) -> None:
        """``stacklevel`` leads from here to the user's line, for the warning."""
        lock, shared = self._lock, self._shared
        lock.acquire()
        try:
            shared.duration_ns = None
            if not self._allocated:
                raise self._unready("invoke")
            self._invoked = False
            if self._unwritten:
                self._zero_unwritten(stacklevel + 1)
            start = perf_counter_ns()
            self._engine.invoke(self._index)
            shared.duration_ns = perf_counter_ns() - start
            self._invoked = True
        finally:
            lock.release()

    def read_output(self, slot: Slot) -> NDArray[Any]:
        lock = self._lock
        lock.acquire()
        try:
            if not self._invoked:
                raise self._unready(f"read {slot.label}")
            return self._engine.read(self._index, slot.id)
        finally:
            lock.release()

    def read_input(self, slot: Slot) -> NDArray[Any]:
        with self._lock:
            if not self._allocated:
                raise self._unready(f"read {slot.label}")
            if slot in self._unwritten:
                return _zeros(slot)
            return self._engine.read(self._index, slot.id)

    def write_and_invoke(self, inputs: Iterable[tuple[Slot, Any]]) -> None:
        """iOS's invoke of a signature. No input is written unless all fit."""
        with self._lock:
            self._shared.duration_ns = None
            self.allocate()
            for slot, array in [(slot, self._exact(slot, data)) for slot, data in inputs]:
                self.write(slot, array)
            self.invoke(stacklevel=4)

    def run(self, inputs: Keyed, values: Any, outputs: Keyed, results: Any) -> None:
        """Resize dynamic axes, allocate, write, invoke and read, as one step.

        Each input gets ``values[key]``, and each output goes to ``results[key]``. Values that
        are refused change nothing.
        """
        lock = self._lock
        lock.acquire()
        try:
            for key, slot in inputs:
                data = values[key]
                if not (
                    type(data) is ndarray
                    and data.dtype is slot.ready_dtype
                    and data.shape == slot.shape
                ):
                    values = self._fit(inputs, values)
                    break
            if not self._allocated:
                self._shared.duration_ns = None
                self.allocate()
            engine, index = self._engine, self._index
            for key, slot in inputs:
                engine.write(index, slot.id, values[key])
                if self._unwritten:
                    self._unwritten.discard(slot)
            self.invoke(4)
            for key, slot in outputs:
                results[key] = engine.read(index, slot.id)
        finally:
            lock.release()

    def move_to(self, engine: Engine) -> None:
        """Carry shapes, allocation and written inputs over to a fresh engine."""
        allocated = self._allocated
        written = [
            (slot, self.read_input(slot))
            for slot in self.inputs
            if allocated and slot not in self._unwritten
        ]
        self._engine = engine
        self._allocated = self._invoked = False
        if allocated:
            self.allocate()
        for slot, array in written:
            self.write(slot, array)

    def close(self) -> None:
        self._closed = True
        self._allocated = self._invoked = False
        del self._engine

    def _set_shape(self, slot: Slot, shape: Shape) -> None:
        if shape != slot.shape:
            slot.shape = shape
            self._allocated = self._invoked = False

    def _exact(self, slot: Slot, data: object) -> NDArray[Any]:
        array = to_array(data, slot.spec, slot.shape, slot.label)
        if array.shape != slot.shape:
            raise InvalidShapeError(slot.mismatch(array.shape))
        return array

    def _fit(self, inputs: Keyed, values: Any) -> dict[object, NDArray[Any]]:
        """Convert the values and, once all are accepted, give the inputs their shapes."""
        self._shared.duration_ns = None
        self.check_open()
        arrays = {
            key: to_array(values[key], slot.spec, slot.shape, slot.label) for key, slot in inputs
        }
        for key, slot in inputs:
            if (shape := arrays[key].shape) != slot.shape:
                slot.check_dynamic_change(shape)
                slot.checked_shape(shape, False, self._shared.options)
        for key, slot in inputs:
            self._set_shape(slot, arrays[key].shape)
        return arrays

    def _check_size(self, slot: Slot, shape: Shape) -> None:
        if reason := slot.too_large(shape, self._shared.options):
            raise AllocationError(f"cannot allocate {slot.label}: {reason}")

    def _zero_unwritten(self, stacklevel: int) -> None:
        slots = [slot for slot in self.inputs if slot in self._unwritten]
        warnings.warn(
            f"{', '.join(slot.label for slot in slots)}: not written since allocation. That is "
            "zeros here and garbage on the phone; call copy_data after allocate_tensors.",
            UnwrittenInputWarning,
            stacklevel,
        )
        for slot in slots:
            self._engine.write(self._index, slot.id, _zeros(slot))

    def _unready(self, action: str) -> LiteMirrorError:
        self.check_open()
        if self._allocated:
            return InvokeRequiredError(
                f"cannot {action}: there has been no successful invoke since the last allocation, "
                "reset or failed invoke. Call invoke() first."
            )
        return AllocateTensorsRequiredError(
            f"cannot {action}: the graph is new or was resized. Call allocate_tensors() first."
        )


def _slots(kind: TensorKind, specs: Sequence[Any], ids: Sequence[int]) -> tuple[Slot, ...]:
    return tuple(Slot(kind, at, spec, ids[at]) for at, spec in enumerate(specs))


def _zeros(slot: Slot) -> NDArray[Any]:
    if slot.ready_dtype is None:
        return np.full(slot.shape, b"", object)
    return np.zeros(slot.shape, slot.ready_dtype)
