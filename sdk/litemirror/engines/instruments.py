"""LiteRT engines that are made for one measurement, with switches that an app would leave off."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from litemirror.engines import Settings
from litemirror.engines.litert_engine import LiteRTEngine
from litemirror.engines.litert_packages import choose_runtime
from litemirror_signatures.errors import EngineUnavailableError, InvokeError
from litemirror_signatures.tflite.reader import TFLiteDeclaration

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Instrument(LiteRTEngine):
    """One graph of a model, for inputs that an ordinary interpreter has accepted."""

    def __init__(
        self, model: TFLiteDeclaration, graph: int, settings: Settings, **experimental: bool
    ) -> None:
        if choose_runtime(settings.runtime) != "litert":
            raise EngineUnavailableError(
                "tflite-runtime does not show a model's single operators; that needs the "
                "ai-edge-litert runtime"
            )
        super().__init__(model, settings, **experimental)
        self._graph_index = graph
        self._input_ids = model.graph(graph).input_ids

    def run(self, arrays: Sequence[NDArray[Any]]) -> None:
        """Allocate for these inputs, write them and invoke."""
        inputs = dict(zip(self._input_ids, arrays, strict=True))
        self.allocate(self._graph_index, {tensor: array.shape for tensor, array in inputs.items()})
        for tensor, array in inputs.items():
            self.write(self._graph_index, tensor, array)
        self.invoke(self._graph_index)


class TensorProbe(Instrument):
    """Keeps every tensor of a run. An ordinary engine reuses their memory as it goes."""

    def __init__(self, model: TFLiteDeclaration, graph: int, settings: Settings) -> None:
        warnings.filterwarnings("ignore", "Warning: Enabling `experimental_preserve_all_tensors`")
        super().__init__(model, graph, settings, experimental_preserve_all_tensors=True)

    def tensor(self, tensor: int) -> NDArray[Any]:
        """A tensor of the last run. Under XNNPACK, one made from weights alone reads as zeros."""
        try:
            array: NDArray[Any] = self._raw.GetTensor(tensor, self._graph_index)
        except ValueError as error:
            raise InvokeError(f"litert cannot read tensor {tensor}: {error}") from None
        return array
