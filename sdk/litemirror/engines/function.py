"""The ``Engine`` protocol for engines that are only a function from inputs to outputs."""

from __future__ import annotations

import abc
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from litemirror.engines import Engine
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.specs import Shape

if TYPE_CHECKING:
    from numpy.typing import NDArray


class FunctionEngine(Engine):
    """Holds the tensors that such an engine does not. A subclass supplies ``forward``."""

    def __init__(self, model: Declaration) -> None:
        self._model = model
        self._names = [spec.name for spec in model.inputs]
        self._count = len(self._names)
        self._inputs: dict[str, NDArray[Any]] = {}
        self._outputs: list[NDArray[Any]] = []
        self._planned = [spec.shape or () for spec in model.outputs]

    @abc.abstractmethod
    def forward(self, inputs: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
        """The outputs in the order of their positions, for C-contiguous inputs by name."""

    def plan(self, shapes: list[Shape]) -> list[Shape]:
        """The outputs' shapes as far as the inputs' tell, or an ``AllocationError``."""
        return self._planned

    def allocate(self, graph: int, input_shapes: Mapping[int, Shape]) -> None:
        self._planned = self.plan(list(input_shapes.values()))
        self._inputs, self._outputs = {}, []

    def write(self, graph: int, tensor: int, array: NDArray[Any]) -> None:
        self._inputs[self._names[tensor]] = array.copy()

    def invoke(self, graph: int) -> None:
        self._outputs = self.forward(self._inputs)

    def read(self, graph: int, tensor: int) -> NDArray[Any]:
        if tensor < self._count:
            return self._inputs[self._names[tensor]].copy()
        return self._outputs[tensor - self._count].copy()

    def shape(self, graph: int, tensor: int) -> Shape:
        at = tensor - self._count
        return self._outputs[at].shape if self._outputs else self._planned[at]

    def reset_variables(self) -> None:
        """Such engines have no variables."""
