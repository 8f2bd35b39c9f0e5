"""A model on ai-edge-litert, and all that tflite-runtime has in common with it.

Their public classes can step only the primary graph, and refuse to work while a signature runner
exists. So this engine calls the raw wrapper beneath them.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from litemirror.engines import Engine, NativeCalls, Settings
from litemirror.engines.forking import Threads, forked_error, leak, native_thread_ids
from litemirror.engines.litert_packages import interpreter_module
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import EngineUnavailableError, LiteMirrorError
from litemirror_signatures.specs import Shape, TensorSpec
from litemirror_signatures.tflite.reader import TFLiteDeclaration

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from litemirror.engines.litert_errors import Failures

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
_CONVERTED_TYPES = (DataType.STRING, DataType.INT4, DataType.UINT4, DataType.INT2)


@functools.cache
def _stock_class(module: Any) -> Any:
    # The constructor lists the signatures, which we read ourselves. tflite-runtime leaks on that.
    return type("Interpreter", (module.Interpreter,), {"get_signature_list": lambda self: {}})


class LiteRTEngine(Engine):
    """``experimental`` arguments go on to the runtime's own ``Interpreter``."""

    runtime = "litert"
    release: str | None = None
    """The TensorFlow Lite release that the runtime equals, if it equals one."""
    _raw: Any = None

    def __init__(self, model: TFLiteDeclaration, settings: Settings, **experimental: bool) -> None:
        self._model = model  # The engine reads the weights in place.
        self._settings = settings
        self._threads = Threads(started=False)
        self._allocated: set[int] = set()
        self._may_start_threads: set[int] = set()  # The graphs that have yet to run with several.
        self._specs: dict[int, dict[int, TensorSpec]] = {}
        self._converted: set[tuple[int, int]] = set()
        module = interpreter_module(self.runtime)
        try:
            stock = _stock_class(module)(
                model_content=model.content,
                num_threads=settings.threads,
                experimental_op_resolver_type=module.OpResolverType[_RESOLVERS[settings.kernels]],
                **experimental,
            )
        except Exception as error:
            raise self._failures.load(error) from None
        self._raw = getattr(stock, "_interpreter", None)
        if missing := [name for name in RAW_METHODS if not hasattr(self._raw, name)]:
            raise EngineUnavailableError(
                f"this release of {module.__package__} no longer has the native {missing[0]} that "
                "litemirror calls; update litemirror, or install an earlier release of it",
                package=module.__package__,
            )
        # Looking these up costs as much as a small model's work.
        self.native_write = self._raw.SetTensor
        self.native_invoke = self._raw.Invoke
        self.native_read = self._raw.GetTensor
        for delegate in settings.delegates:
            try:
                self._raw.ModifyGraphWithDelegate(delegate.native_handle)
            except Exception as error:
                raise self._failures.delegate(error, delegate) from None

    def __del__(self) -> None:
        if self._raw is not None and self._threads.lost:
            leak(self._raw)
        # The native interpreter must go before the model's bytes and the delegates.
        self._raw = self.native_write = self.native_invoke = self.native_read = None

    def allocate(self, graph: int, input_shapes: Mapping[int, Shape]) -> None:
        if self._threads.lost:
            raise forked_error()
        specs = self._prepare(graph)
        try:
            for tensor, shape in input_shapes.items():
                if shape != self.shape(graph, tensor):
                    self._allocated.discard(graph)
                    self._raw.ResizeInputTensor(tensor, np.array(shape, np.int32), False, graph)
            self._plan(graph)
        except Exception as error:
            inputs = [(specs[tensor], shape) for tensor, shape in input_shapes.items()]
            raise self._failures.allocate(error, inputs) from None
        self._allocated.add(graph)
        if self._settings.threads > 1:
            self._may_start_threads.add(graph)

    def write(self, graph: int, tensor: int, array: NDArray[Any]) -> None:
        if self._converted and (graph, tensor) in self._converted:
            array = _for_engine(array)
        try:
            self.native_write(tensor, array, graph)
        except Exception as error:
            raise self._failures.copy(error, "write", self._specs[graph][tensor]) from None

    def invoke(self, graph: int) -> None:
        if self._threads.lost:
            raise forked_error()
        try:
            if graph in self._may_start_threads:
                self._invoke_and_note_threads(graph)
            else:
                self.native_invoke(graph)
        except Exception as error:
            raise self.invoke_failure(error) from None

    def read(self, graph: int, tensor: int) -> NDArray[Any]:
        try:
            array: NDArray[Any] = self.native_read(tensor, graph)
        except Exception as error:
            failure = self._failures.copy(error, "read", self._specs[graph][tensor])
            shape = self.shape(graph, tensor)
            if 0 not in shape:  # The engines take an empty result for a failure.
                raise failure from None
            return np.empty(shape, self._dtype(graph, tensor))
        if type(array) is not ndarray or (self._converted and (graph, tensor) in self._converted):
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
            raise self._failures.reset_variables(error) from None

    def native_calls(self, graph: int) -> NativeCalls | None:
        needs_adapter = self._converted or self._threads.started
        return None if needs_adapter else self

    def invoke_failure(self, error: Exception) -> LiteMirrorError:
        return self._failures.invoke(error)

    def _plan(self, graph: int) -> None:
        self._raw.AllocateTensors(graph)

    def _invoke_and_note_threads(self, graph: int) -> None:
        """XNNPACK's threads survive a fork. The other kernels start theirs as they first run."""
        before = native_thread_ids()
        try:
            self.native_invoke(graph)
        finally:
            if self._settings.kernels != "xnnpack" or native_thread_ids() - before:
                self._threads.started = True
        self._may_start_threads.discard(graph)

    def _prepare(self, graph: int) -> dict[int, TensorSpec]:
        """The graph's specs by tensor id. The first call notes which tensors need converting."""
        if graph not in self._specs:
            spec = self._model.graph(graph)
            ids = spec.input_ids + spec.output_ids
            specs = dict(zip(ids, spec.inputs + spec.outputs, strict=True))
            for tensor, tensor_spec in specs.items():
                if tensor_spec.data_type in _CONVERTED_TYPES:
                    self._converted.add((graph, tensor))
            self._specs[graph] = specs
        return self._specs[graph]

    def _dtype(self, graph: int, tensor: int) -> np.dtype[Any]:
        return (self._specs[graph][tensor].data_type or DataType.UNDEFINED).numpy_dtype

    @functools.cached_property
    def _failures(self) -> Failures:
        """The maker of errors, which a run without failures does not wait to import."""
        from litemirror.engines.litert_errors import Failures

        xnnpack = self._settings.kernels == "xnnpack"
        return Failures(self._model, self.runtime, self.release, xnnpack)


def _for_engine(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype != object:  # Sub-byte integers go in as bytes, which the engine packs.
        return array.astype(np.uint8 if array.dtype.name.startswith("u") else np.int8)
    if array.ndim:
        return array
    # The engine would store a 0-d object array's pointer. This form is exact, even when empty.
    item: bytes = array.item()
    return np.ndarray((), f"S{len(item)}", buffer=item)
