"""Running a model's primary graph by position, and owning its engine."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from litemirror._core.formats import FORMATS
from litemirror._core.graph import Graph, Shared
from litemirror._core.graph_accessor import GraphAccessor
from litemirror._core.platforms import PLATFORMS
from litemirror._core.threads import thread_count
from litemirror.delegate import ExternalDelegate
from litemirror.engines import Engine, Settings, open_engine
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.signature_runner import SignatureRunner
from litemirror.tensor import Tensor, TensorKind
from litemirror_signatures.errors import (
    AllocationError,
    DelegateError,
    InvalidInputCountError,
    InvalidOptionError,
    UnknownTensorError,
    UnsupportedDataTypeError,
)
from litemirror_signatures.specs import TensorSpec

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Interpreter(GraphAccessor):
    """A model, loaded from a path, bytes or a ``Model``, and ready to allocate.

    Each call is safe from any thread. For a whole inference as one step, use ``run``.

    >>> import litemirror as lm
    >>> with lm.Interpreter(lm.example_path("digits.tflite")) as interpreter:
    ...     interpreter.input_tensor(0).shape
    (1, 8, 8, 1)
    """

    def __init__(
        self,
        model: ModelSource,
        options: InterpreterOptions | None = None,
        delegates: Iterable[ExternalDelegate] = (),
    ) -> None:
        self._model = Model.load(model)
        self._delegates = tuple(delegates or ())
        options = InterpreterOptions() if options is None else options
        _check_settings(self._model, options, self._delegates)
        declaration = self._model.declaration
        self._threads = thread_count(options.num_threads, declaration)
        self._shared = Shared(options)
        self._engine = self._open_engine()
        self._graphs = {0: Graph(0, declaration.graph(0), self._engine, self._shared)}
        super().__init__(self._graphs[0])
        self._keyed_inputs = tuple(self._input_slots.items())
        self._keyed_outputs = tuple(self._output_slots.items())

    @property
    def model(self) -> Model:
        """What the model declares."""
        return self._model

    @property
    def options(self) -> InterpreterOptions:
        """The options as given, or the default ones."""
        return self._shared.options

    @property
    def delegates(self) -> tuple[ExternalDelegate, ...]:
        """The delegates, in the order in which they were applied."""
        return self._delegates

    @property
    def num_threads(self) -> int:
        """The threads that the engine was given, once the option is resolved."""
        return self._threads

    @property
    def input_tensor_count(self) -> int:
        """How many inputs the primary graph has."""
        return len(self._graph.inputs)

    @property
    def output_tensor_count(self) -> int:
        """How many outputs the primary graph has."""
        return len(self._graph.outputs)

    @property
    def signature_keys(self) -> tuple[str, ...]:
        """The signatures' keys, in the model's order."""
        return tuple(self._model.signatures)

    @property
    def last_inference_duration_ns(self) -> int | None:
        """The engine's time for the last invoke of any graph; None if it failed or none ran."""
        return self._shared.duration_ns

    def input_tensor(self, index: int) -> Tensor:
        """A handle on the input at that position."""
        return self._tensor(TensorKind.INPUT, index)

    def output_tensor(self, index: int) -> Tensor:
        """A handle on the output at that position."""
        return self._tensor(TensorKind.OUTPUT, index)

    def input_index(self, name: str) -> int:
        """The position of the input with that name in the graph."""
        return self._index(TensorKind.INPUT, self._model.inputs, name)

    def output_index(self, name: str) -> int:
        """The position of the output with that name in the graph."""
        return self._index(TensorKind.OUTPUT, self._model.outputs, name)

    def resize_input_tensor(self, index: int, shape: Iterable[int], strict: bool = False) -> None:
        """Give an input another shape; with ``strict``, only on its dynamic axes."""
        self._graph.resize(self._slot(TensorKind.INPUT, index), shape, strict)

    def invoke(self) -> None:
        """Run the primary graph on what its inputs hold."""
        self._graph.invoke()

    def run(self, *inputs: Any) -> list[NDArray[Any]]:
        """Run on a value for each input, resizing dynamic axes, and return the outputs.

        It allocates, writes, invokes and reads as one step under the lock.
        """
        graph = self._graph
        if len(inputs) != len(graph.inputs):
            graph.check_open()
            self._shared.duration_ns = None
            raise InvalidInputCountError(
                f"run takes one argument for each of the model's {len(graph.inputs)} inputs "
                f"({', '.join(slot.label for slot in graph.inputs)}); got {len(inputs)}"
            )
        results: list[Any] = [None] * len(graph.outputs)
        graph.run(self._keyed_inputs, inputs, self._keyed_outputs, results)
        return results

    def signature_runner(self, key: str | None = None) -> SignatureRunner:
        """An allocated runner. ``key`` may be left out when the model has one signature."""
        with self._shared.lock:
            self._graph.check_open()
            signature = self._model.signature(key)
            index = signature.graph_index
            if index not in self._graphs:
                spec = self._model.declaration.graph(index)
                self._graphs[index] = Graph(index, spec, self._engine, self._shared)
            graph = self._graphs[index]
            try:
                graph.allocate()
            except AllocationError:
                graph.restore_shapes()  # Or no runner could be had to undo the resize with.
                raise
            return SignatureRunner(self, graph, signature)

    def reset_variable_tensors(self) -> None:
        """Zero the variable tensors, as Java does. Resource variables keep their values."""
        with self._shared.lock:
            self._graph.check_open()
            self._engine.reset_variables()

    def reset(self) -> None:
        """Forget all state, resource variables too, by loading the model anew.

        Shapes and written inputs stay; outputs need another invoke.
        """
        with self._shared.lock:
            self._graph.check_open()
            self._engine = self._open_engine()
            for graph in self._graphs.values():
                graph.move_to(self._engine)

    def close(self) -> None:
        """Free the engine now, after any running call. Further use raises ``ClosedError``."""
        with self._shared.lock:
            if self._graphs:
                for graph in self._graphs.values():
                    graph.close()
                self._graphs.clear()
                del self._engine

    def __enter__(self) -> Interpreter:
        self._graph.check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Interpreter of {self._model!r}, {self._graph.state}>"

    def _open_engine(self) -> Engine:
        options = self._shared.options
        settings = Settings(self._threads, options.kernels, options.runtime, self._delegates)
        return open_engine(FORMATS[self._model.format].adapter, self._model.declaration, settings)

    def _index(self, kind: TensorKind, specs: Sequence[TensorSpec], name: str) -> int:
        self._graph.check_open()
        names = [spec.name for spec in specs]
        if name not in names:
            raise UnknownTensorError(f"the model has no {kind.value} {name!r}; use one of {names}")
        return names.index(name)


def _check_settings(model: Model, options: InterpreterOptions, delegates: Sequence[object]) -> None:
    if not isinstance(options, InterpreterOptions):
        raise InvalidOptionError(f"options must be an InterpreterOptions or None; got {options!r}")
    for delegate in delegates:
        if not isinstance(delegate, ExternalDelegate):
            raise DelegateError(f"a delegate must be an ExternalDelegate; got {delegate!r}")
    given = {
        "use_xnnpack": options.use_xnnpack is not None,
        "use_reference_kernels": options.use_reference_kernels,
        "platform": options.platform,
        "runtime": options.runtime,
        "delegates": delegates,
    }
    accepted = FORMATS[model.format].settings
    if refused := [name for name, value in given.items() if value and name not in accepted]:
        raise InvalidOptionError(
            f"{' and '.join(refused)} cannot apply to a model in {model.format} format, which does "
            "not run on TFLite; leave it unset"
        )
    if problems := list(PLATFORMS[options.platform].type_problems(model.declaration)):
        raise UnsupportedDataTypeError(". ".join(problems))
