"""The guards that tflite-runtime 2.14 needs on top of the LiteRT adapter.

It has no verifier, and after several ordinary failures its next call is a segfault. So nothing
that could fail that way may reach the interpreter that the user keeps.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Mapping

from litemirror.engines import Settings
from litemirror.engines.forking import leak
from litemirror.engines.litert_engine import LiteRTEngine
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
        self._unsupported: dict[int, UnsupportedOperatorError] = {}
        interpreter_module(self.runtime)
        model.verify()
        _check_release(model)
        super().__init__(model, settings)
        self._threads.started = settings.threads > 1  # In this release no pool survives a fork.

    def allocate(self, graph: int, input_shapes: Mapping[int, Shape]) -> None:
        for spec in self._prepare(graph).values():
            if spec.data_type in _UNREACHABLE_TYPES:
                raise UnsupportedDataTypeError(
                    f"tflite-runtime cannot copy {spec.data_type} tensor {spec.name!r}; use "
                    'runtime="litert"',
                    name=spec.name,
                    arguments=("runtime",),
                )
        if graph in self._unsupported:
            raise copy.copy(self._unsupported[graph])
        self._rehearse(graph, input_shapes)
        try:
            super().allocate(graph, input_shapes)
        except UnsupportedOperatorError as error:
            self._unsupported[graph] = copy.copy(error)  # Its traceback would hold this engine.
            raise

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
                leak(spare._raw)  # Freeing it after it ran out of memory would crash.
            raise


def _check_release(model: TFLiteDeclaration) -> None:
    unmet = [need for need in requirements(model) if not need.met_by(_RELEASE)]
    if not unmet:
        return
    message = (
        f"tflite-runtime 2.14 is too old for {', '.join(map(str, unmet))}. Use "
        'runtime="litert", or export the model for the older runtime.'
    )
    if not unmet[0].is_operator:
        raise ModelLoadError(message, arguments=("runtime",))
    operators = tuple(need.subject for need in unmet if need.is_operator)
    raise UnsupportedOperatorError(message, operators=operators, arguments=("runtime",))
