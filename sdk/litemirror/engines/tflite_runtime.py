"""The guards that tflite-runtime 2.14 needs on top of the LiteRT adapter.

It has no verifier, and after several ordinary failures its next call is a segfault. So nothing
that could fail that way may reach the interpreter that the user keeps.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from litemirror.engines import Settings
from litemirror.engines.forking import Threads, leak
from litemirror.engines.litert import LiteRTEngine
from litemirror.engines.litert_packages import interpreter_module
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import (
    AllocationError,
    ModelLoadError,
    UnsupportedDataTypeError,
    UnsupportedOperatorError,
)
from litemirror_signatures.specs import Shape
from litemirror_signatures.tflite.reader import TFLiteDeclaration
from litemirror_signatures.tflite.releases import requirements

_RELEASE = "2.14.0"
_UNREACHABLE_TYPES = (DataType.UINT16, DataType.INT4)


class _Unguarded(LiteRTEngine):
    runtime = "tflite-runtime"
    release = _RELEASE


class TFLiteRuntimeEngine(_Unguarded):
    """A model on tflite-runtime."""

    def __init__(self, model: TFLiteDeclaration, settings: Settings) -> None:
        self._threads = Threads(settings.threads)
        self._unsupported: dict[int, str] = {}
        interpreter_module(self.runtime)
        model.verify()
        if unmet := [need for need in requirements(model) if not need.met_by(_RELEASE)]:
            kind = UnsupportedOperatorError if unmet[0].is_operator else ModelLoadError
            raise kind(
                f"tflite-runtime 2.14 is too old for {', '.join(map(str, unmet))}. Use "
                'runtime="litert", or export the model for the older runtime.'
            )
        super().__init__(model, settings)

    def __del__(self) -> None:
        if hasattr(self, "_raw") and self._threads.lost:
            leak(self._raw)
        super().__del__()

    def allocate(self, graph: int, input_shapes: Mapping[int, Shape]) -> None:
        for spec in self._prepare(graph).values():
            if spec.data_type in _UNREACHABLE_TYPES:
                raise UnsupportedDataTypeError(
                    f"tflite-runtime cannot copy {spec.data_type} tensor {spec.name!r}; use "
                    'runtime="litert"'
                )
        if graph in self._unsupported:
            raise UnsupportedOperatorError(self._unsupported[graph])
        self._rehearse(graph, input_shapes)
        try:
            super().allocate(graph, input_shapes)
        except UnsupportedOperatorError as error:
            self._unsupported[graph] = str(error)
            raise

    def invoke(self, graph: int) -> None:
        self._threads.check()
        super().invoke(graph)

    def _plan(self, graph: int) -> None:
        # This release applies XNNPACK, to all graphs, only in the call that names no graph.
        if graph == 0:
            self._raw.AllocateTensors()
            return
        if not self._allocated and self._settings.kernels == "xnnpack":
            with contextlib.suppress(RuntimeError):  # The primary graph's trouble, not this one's.
                self._raw.AllocateTensors()
        super()._plan(graph)

    def _rehearse(self, graph: int, input_shapes: Mapping[int, Shape]) -> None:
        """Try the allocation on a spare interpreter, so that a failure costs only that one."""
        spare = _Unguarded(self._model, Settings(1, "builtin", self.runtime, ()))
        try:
            spare.allocate(graph, input_shapes)
        except UnsupportedOperatorError:
            pass  # A delegate of the real interpreter may have it.
        except AllocationError as error:
            if isinstance(error.__context__, MemoryError):
                leak(spare._raw)
            raise
