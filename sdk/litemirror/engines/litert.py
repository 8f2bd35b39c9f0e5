"""The adapter for ai-edge-litert and for tflite-runtime.

Their public classes can step only the primary graph, and refuse to work while a signature runner
exists. So this module, and no other, calls the raw wrapper beneath them.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror.engines import Engine, Settings
from litemirror.engines.litert_packages import choose_runtime, interpreter_module
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import (
    AllocationError,
    DelegateError,
    InvokeError,
    LiteMirrorError,
    ModelLoadError,
    UnsupportedDataTypeError,
    UnsupportedOperatorError,
)
from litemirror_signatures.specs import Shape, TensorSpec, format_tensor
from litemirror_signatures.tflite.reader import TFLiteDeclaration

if TYPE_CHECKING:
    from numpy.typing import NDArray

RAW_METHODS = (
    "AllocateTensors",
    "GetTensor",
    "Invoke",
    "ModifyGraphWithDelegate",
    "ResetVariableTensors",
    "ResizeInputTensor",
    "SetTensor",
    "TensorSize",
)

_RESOLVERS = {
    "xnnpack": "AUTO",
    "builtin": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "reference": "BUILTIN_REF",
}
_MISSING_OPERATOR = re.compile(
    "unresolved custom op|Select TensorFlow op|Didn't find op|Op builtin_code out of range"
)
_SUB_BYTE = (DataType.INT4, DataType.UINT4, DataType.INT2)


def load(model: TFLiteDeclaration, settings: Settings) -> Engine:
    if choose_runtime(settings.runtime) == "litert":
        return LiteRTEngine(model, settings)
    from litemirror.engines.tflite_runtime import TFLiteRuntimeEngine

    return TFLiteRuntimeEngine(model, settings)


@functools.cache
def _stock_class(module: Any) -> Any:
    # The constructor lists the signatures, which we read ourselves. tflite-runtime leaks on that.
    return type("Interpreter", (module.Interpreter,), {"get_signature_list": lambda self: {}})


class LiteRTEngine:
    """A model on ai-edge-litert."""

    runtime = "litert"
    release: str | None = None
    """The TensorFlow Lite release that the runtime equals, if it equals one."""

    def __init__(self, model: TFLiteDeclaration, settings: Settings) -> None:
        self._model = model  # The engine reads the weights in place.
        self._settings = settings
        self._last_report = ""
        self._allocated: set[int] = set()
        self._specs: dict[int, dict[int, TensorSpec]] = {}
        self._special: set[tuple[int, int]] = set()
        module = interpreter_module(self.runtime)
        try:
            self._raw = _stock_class(module)(
                model_content=model.content,
                num_threads=settings.threads,
                experimental_op_resolver_type=module.OpResolverType[_RESOLVERS[settings.kernels]],
            )._interpreter
        except Exception as error:
            model.verify()
            if model.survey.faults:
                raise ModelLoadError(
                    f"cannot load the model: {model.survey.fault_summary}"
                ) from None
            raise self._failure(error, ModelLoadError, "load the model") from None
        # Looking these up costs as much as a small model's work.
        self._set, self._invoke, self._get = (
            self._raw.SetTensor,
            self._raw.Invoke,
            self._raw.GetTensor,
        )
        for delegate in settings.delegates:
            try:
                self._raw.ModifyGraphWithDelegate(delegate.native_handle)
            except Exception as error:
                raise DelegateError(
                    f"{delegate!r} could not take the model ({self._report(error)}); check that "
                    "the model was compiled for it, or leave the delegate out"
                ) from None

    def __del__(self) -> None:
        # The native interpreter must go before the model's bytes and the delegates.
        self._raw = self._set = self._invoke = self._get = None

    def allocate(self, graph: int, input_shapes: Mapping[int, Shape]) -> None:
        specs = self._prepare(graph)
        try:
            for tensor, shape in input_shapes.items():
                if shape != self.shape(graph, tensor):
                    self._allocated.discard(graph)
                    self._raw.ResizeInputTensor(tensor, np.array(shape, np.int32), False, graph)
            self._plan(graph)
        except Exception as error:
            inputs = ", ".join(
                f"{specs[tensor].name!r} as {format_tensor(specs[tensor].data_type, shape)}"
                for tensor, shape in input_shapes.items()
            )
            resized = any(shape != specs[tensor].shape for tensor, shape in input_shapes.items())
            step = (
                " Resize the inputs to shapes that fit each other and the model; sizes fixed at "
                "conversion, as in a RESHAPE, change only with a new export."
            )
            raise self._failure(
                error, AllocationError, f"allocate for {inputs}", step if resized else ""
            ) from None
        self._allocated.add(graph)

    def write(self, graph: int, tensor: int, array: NDArray[Any]) -> None:
        if self._special and (graph, tensor) in self._special:
            array = _for_engine(array)
        try:
            self._set(tensor, array, graph)
        except Exception as error:
            raise self._access_failure(error, "write", graph, tensor) from None

    def invoke(self, graph: int) -> None:
        try:
            self._invoke(graph)
        except Exception as error:
            step = " Check the inputs' values and shapes; the interpreter can be used again."
            raise self._failure(error, InvokeError, "run the model", step) from None

    def read(self, graph: int, tensor: int) -> NDArray[Any]:
        try:
            array: NDArray[Any] = self._get(tensor, graph)
        except Exception as error:
            shape = self.shape(graph, tensor)
            if 0 in shape:  # The engines take an empty result for a failure.
                return np.empty(shape, self._dtype(graph, tensor))
            raise self._access_failure(error, "read", graph, tensor) from None
        if type(array) is not np.ndarray or (self._special and (graph, tensor) in self._special):
            return np.asarray(array, self._dtype(graph, tensor))
        return array

    def shape(self, graph: int, tensor: int) -> Shape:
        return tuple(self._raw.TensorSize(tensor, graph).tolist())

    def reset_variables(self) -> None:
        # The engine stops midway at a graph that has variables and no memory for them yet.
        for graph in self._model.survey.graphs_with_variables - self._allocated:
            spec = self._model.graph(graph)
            shapes = (tensor.shape or () for tensor in spec.inputs)
            self.allocate(graph, dict(zip(spec.input_ids, shapes, strict=True)))
        try:
            self._raw.ResetVariableTensors()
        except Exception as error:
            raise self._failure(error, InvokeError, "reset the variable tensors") from None

    def _plan(self, graph: int) -> None:
        self._raw.AllocateTensors(graph)

    def _prepare(self, graph: int) -> dict[int, TensorSpec]:
        """The graph's specs by tensor id. The first call notes which tensors need converting."""
        if graph not in self._specs:
            spec = self._model.graph(graph)
            specs = dict(
                zip(spec.input_ids + spec.output_ids, spec.inputs + spec.outputs, strict=True)
            )
            self._special |= {
                (graph, tensor)
                for tensor, found in specs.items()
                if found.data_type is DataType.STRING or found.data_type in _SUB_BYTE
            }
            self._specs[graph] = specs
        return self._specs[graph]

    def _dtype(self, graph: int, tensor: int) -> np.dtype[Any]:
        return (self._specs[graph][tensor].data_type or DataType.UNDEFINED).numpy_dtype

    def _report(self, error: Exception) -> str:
        """The engine's words on one line, less the earlier reports that it repeats before them."""
        text, earlier = str(error), self._last_report
        self._last_report = text
        text = text.removeprefix(earlier) or text
        lines = dict.fromkeys(line.strip() for line in text.splitlines())
        return " ".join(lines).strip(" .")[:600] or f"{type(error).__name__}, most likely no memory"

    def _access_failure(
        self, error: Exception, verb: str, graph: int, tensor: int
    ) -> LiteMirrorError:
        spec, report = self._specs[graph][tensor], self._report(error)
        kind = UnsupportedDataTypeError if "type" in report.lower() else InvokeError
        return kind(f"{self.runtime} cannot {verb} {spec.data_type} tensor {spec.name!r}: {report}")

    def _failure(
        self, error: Exception, kind: type[LiteMirrorError], action: str, step: str = ""
    ) -> LiteMirrorError:
        report = self._report(error)
        if not _MISSING_OPERATOR.search(report):
            return kind(f"{self.runtime} could not {action}: {report}.{step}")
        from litemirror_signatures.tflite.releases import advice, missing_operators, requirements

        missing = missing_operators(self._model, self._settings.kernels == "xnnpack", self.release)
        names, steps = [*map(str, missing)], [*dict.fromkeys(map(advice, missing))]
        if kind is ModelLoadError:  # Loading stops at a builtin that is newer than the runtime.
            names += [
                str(need)
                for need in requirements(self._model)
                if need.is_operator
                and not (need.met_by(self.release) if self.release else need.release)
            ]
            steps.append(f"use a newer runtime or an older converter (the engine says: {report})")
        return UnsupportedOperatorError(
            f"{self.runtime} has no kernel for {', '.join(names) or 'an operator'}: "
            f"{'; '.join(steps) or report}."
        )


def _for_engine(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype != object:  # Sub-byte integers go in as bytes, which the engine packs.
        return array.astype(np.uint8 if array.dtype.name.startswith("u") else np.int8)
    if array.ndim:
        return array
    # The engine would store a 0-d object array's pointer. This form is exact, even when empty.
    item: bytes = array.item()
    return np.ndarray((), f"S{len(item)}", buffer=item)
