"""Running a TFLite model in float16 arithmetic, as a phone's GPU delegate does by default.

The interpreter cannot do it, so this module uses LiteRT's ``CompiledModel``, whose XNNPACK can be
forced to. Operators that XNNPACK does not take stay in float32.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import EngineUnavailableError
from litemirror_signatures.extras import require
from litemirror_signatures.specs import Shape
from litemirror_signatures.tflite.reader import TFLiteDeclaration

if TYPE_CHECKING:
    from numpy.typing import NDArray

_INT8, _UINT8, _FORCE_FLOAT16 = 1, 2, 4
"""XNNPACK's flags. The first two are its defaults."""

_TYPES = ("bool", "uint8", "int8", "int32", "int64", "float16", "bfloat16", "float32")
"""What ``CompiledModel``'s buffers can hold."""


class Float16Runner:
    """One graph of a model. A model that LiteRT cannot run so raises ``EngineUnavailableError``."""

    def __init__(self, model: Declaration, graph: int = 0) -> None:
        self._graph = model.graph(graph)
        if not isinstance(model, TFLiteDeclaration):
            raise _refusal("it is not a TFLite model")
        if model.survey.graphs_with_variables:
            raise _refusal("it has variable tensors")
        for spec in self._graph.inputs + self._graph.outputs:
            if str(spec.data_type) not in _TYPES:
                raise _refusal(f"{spec.name!r} is a {spec.data_type} tensor")

        litert = require("ai_edge_litert.compiled_model", "ai-edge-litert")
        cpu = litert.CpuOptions(num_threads=1, xnnpack_flags=_INT8 | _UINT8 | _FORCE_FLOAT16)
        self._content = model.content  # The engine reads the weights in place.
        try:
            self._compiled = litert.CompiledModel.from_buffer(
                self._content, options=litert.Options(cpu_options=cpu)
            )
        except RuntimeError as error:
            raise _refusal(error) from None

        # The engine makes up a signature for a model that has none.
        keys = [key for key, found in model.signatures.items() if found.graph_index == graph]
        if model.signatures and not keys:
            raise _refusal("its primary graph has no signature, while another graph has one")
        self._key = keys[0] if keys else self._compiled.get_signature_by_index(0)["key"]
        self._inputs = _names(
            self._graph.input_ids, self._compiled.get_input_tensor_details(self._key)
        )
        self._outputs = _names(
            self._graph.output_ids, self._compiled.get_output_tensor_details(self._key)
        )

    def run(
        self, arrays: Sequence[NDArray[Any]], output_shapes: Sequence[Shape]
    ) -> list[NDArray[Any]]:
        """The outputs for inputs in the order of their positions.

        ``output_shapes`` are those of an ordinary run on the same inputs. The engine sizes its
        outputs before it runs, and crashes if one turns out larger.
        """
        try:
            inputs = self._input_buffers(arrays)
            outputs = self._output_buffers(output_shapes)
            self._compiled.run_by_name(self._key, inputs, outputs)
        except EngineUnavailableError:
            raise
        except RuntimeError as error:
            raise _refusal(error) from None

        # The engine never writes an output that is also an input.
        buffers = dict(zip(self._graph.output_ids, map(outputs.get, self._outputs), strict=True))
        buffers |= zip(self._graph.input_ids, map(inputs.get, self._inputs), strict=True)
        tensors = zip(self._graph.output_ids, output_shapes, strict=True)
        return [_read(buffers[tensor], shape) for tensor, shape in tensors]

    def _input_buffers(self, arrays: Sequence[NDArray[Any]]) -> dict[str, Any]:
        current = self._compiled.get_input_tensor_details(self._key)
        buffers = {}
        for name, array in zip(self._inputs, arrays, strict=True):
            if array.shape != tuple(current[name]["shape"]):
                self._compiled.resize_input_tensor_by_name(self._key, name, array.shape, False)
            buffers[name] = self._compiled.create_input_buffer_by_name(self._key, name)
            buffers[name].write(array)
        return buffers

    def _output_buffers(self, shapes: Sequence[Shape]) -> dict[str, Any]:
        buffers = {}
        for name, shape in zip(self._outputs, shapes, strict=True):
            buffers[name] = self._compiled.create_output_buffer_by_name(self._key, name)
            planned = buffers[name].get_tensor_details()["shape"]
            if math.prod(planned) != math.prod(shape):
                raise _refusal(f"the size of output {name!r} is known only after a run")
        return buffers


def _names(tensors: Sequence[int], details: dict[str, Any]) -> list[str]:
    """The names by which the engine knows these tensors."""
    names = {entry["index"]: name for name, entry in details.items()}
    if not names.keys() >= set(tensors):
        raise _refusal("its inputs and outputs do not each have a name of their own")
    return [names[tensor] for tensor in tensors]


def _read(buffer: Any, shape: Shape) -> NDArray[Any]:
    values: NDArray[Any] = buffer.read(math.prod(shape), buffer.get_tensor_details()["dtype"])
    return values.reshape(shape)


def _refusal(cause: Exception | str) -> EngineUnavailableError:
    first_line = str(cause).partition("\n")[0]
    return EngineUnavailableError(
        f"LiteRT cannot run this model in float16 arithmetic: {first_line}"
    )
