"""A graph's inputs and outputs with all that the layers above the mirror need to know of each."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._mirror.values import from_floats, to_floats
from litemirror.interpreter import Interpreter
from litemirror.model import Model
from litemirror.tensor import TensorKind, tensor_label
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidTensorIndexError, UnknownTensorError
from litemirror_signatures.metadata import TensorMetadata
from litemirror_signatures.specs import Shape, TensorSpec, format_tensor
from litemirror_signatures.tflite.reader import TFLiteDeclaration

_KEEP_VALUES = {"QUANTIZE", "DEQUANTIZE", "RESHAPE", "SQUEEZE", "TRANSPOSE", "RESIZE_BILINEAR"}
"""Operators that leave probabilities probabilities."""


@attrs.frozen
class TensorInfo:
    """An input or output. ``name`` is the signature's when there is one, else the graph's."""

    kind: TensorKind
    position: int
    name: str
    spec: TensorSpec
    metadata: TensorMetadata

    @functools.cached_property
    def label(self) -> str:
        return tensor_label(self.kind, self.position, self.name)

    @property
    def data_type(self) -> DataType:
        return self.spec.data_type or DataType.UNDEFINED

    @property
    def shape(self) -> Shape:
        """The declared shape, with -1 on dynamic axes. It is empty where the rank is unknown."""
        return self.spec.shape_signature or ()

    @property
    def type_and_shape(self) -> str:
        """Such as ``float32 ?x224x224x3``."""
        return format_tensor(self.spec.data_type, self.spec.shape_signature)

    @property
    def is_real(self) -> bool:
        """Whether it holds real numbers, and not indices, counts or text."""
        return self.data_type.is_float or self.spec.quantization_parameters is not None

    @property
    def step(self) -> float:
        """The most by which two neighbouring quantized values differ; 0 if it is not quantized."""
        return _step(self.spec)

    def real_values(self, array: NDArray[Any]) -> NDArray[Any]:
        """Quantized values and small floats as float32. Indices, bools and text stay."""
        if self.spec.quantization_parameters or array.dtype.kind not in "iubOc":
            return to_floats(array, self.spec, self.label)
        return array

    def converted(self, array: NDArray[Any], source: TensorInfo) -> NDArray[Any]:
        """Another tensor's real numbers in this one's type and scale. Other values stay."""
        has_scale = source.spec.quantization_parameters == self.spec.quantization_parameters
        is_same = has_scale and source.data_type is self.data_type
        if is_same or not source.is_real or not self.is_real:
            return array
        return from_floats(source.real_values(array), self.spec, self.label)


class GraphInfo:
    """The primary graph, or a signature's, with its tensors in the order of their positions."""

    def __init__(self, model: Model, signature: str | None = None) -> None:
        self.model = model
        self.signature = signature
        self.graph_index = 0
        inputs = [(at, spec.name, spec) for at, spec in enumerate(model.inputs)]
        outputs = [(at, spec.name, spec) for at, spec in enumerate(model.outputs)]
        if signature is not None:
            found = model.signature(signature)
            self.graph_index = found.graph_index
            inputs = _by_position(found.input_positions, found.inputs)
            outputs = _by_position(found.output_positions, found.outputs)
        metadata = model.metadata if self.graph_index == 0 else None
        self.inputs = _tensors(TensorKind.INPUT, inputs, metadata.inputs if metadata else ())
        self.outputs = _tensors(TensorKind.OUTPUT, outputs, metadata.outputs if metadata else ())

    def input(self, key: int | str) -> TensorInfo:
        """An input by position, by its name in the graph, or by its name in a signature of it."""
        if isinstance(key, str):
            positions = {tensor.spec.name: tensor.position for tensor in self.inputs}
            for signature in self.model.signatures.values():
                if signature.graph_index == self.graph_index:
                    positions |= signature.input_positions
            positions |= {tensor.name: tensor.position for tensor in self.inputs}
            if key not in positions:
                raise UnknownTensorError(f"there is no input {key!r}; use one of {list(positions)}")
            key = positions[key]
        for tensor in self.inputs:
            if tensor.position == key:
                return tensor
        raise InvalidTensorIndexError(
            f"there is no input at index {key!r}; the graph has {len(self.inputs)}"
        )

    def last_operator(self, output: int) -> str | None:
        """The TFLite operator that computes an output's values; None if that is not known."""
        names = (name for name, _ in self._last_nodes(output))
        return next((name for name in names if name not in _KEEP_VALUES), None)

    def quantization_step(self, output: int) -> float:
        """The scale of an output, or of the tensor that it is dequantized from; 0 for none."""
        spec = self.outputs[output].spec
        nodes = self._last_nodes(output)
        if next(nodes, ("",))[0] == "DEQUANTIZE":
            _, spec = next(nodes, ("", spec))
        return _step(spec)

    def arguments(self, arrays: Sequence[NDArray[Any]]) -> Any:
        """Arrays in the order of ``inputs``, in the form that ``run`` or a pool's item takes."""
        if self.signature is None:
            return tuple(arrays)
        return {tensor.name: array for tensor, array in zip(self.inputs, arrays, strict=True)}

    def run(self, interpreter: Interpreter, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        if self.signature is None:
            return interpreter.run(*arrays)
        outputs = interpreter.signature_runner(self.signature).run(self.arguments(arrays))
        return [outputs[tensor.name] for tensor in self.outputs]

    def _last_nodes(self, output: int) -> Iterator[tuple[str, TensorSpec]]:
        """Back from a TFLite output, along first inputs: each operator, and the tensor it gives."""
        declaration, index = self.model.declaration, self.graph_index
        if not isinstance(declaration, TFLiteDeclaration):
            return
        tensor = declaration.graph(index).output_ids[self.outputs[output].position]
        for node in reversed(declaration.nodes(index)):
            if tensor in node.outputs and node.inputs:
                yield node.operator.name, declaration.tensor_spec(tensor, index)
                tensor = node.inputs[0]


def _step(spec: TensorSpec) -> float:
    parameters = spec.quantization_parameters
    return float(np.max(parameters.scale)) if parameters else 0.0


def _tensors(
    kind: TensorKind, specs: list[tuple[int, str, TensorSpec]], metadata: Sequence[TensorMetadata]
) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(kind, position, name, spec, metadata[position] if metadata else TensorMetadata())
        for position, name, spec in specs
    )


def _by_position(
    positions: Mapping[str, int], specs: Mapping[str, TensorSpec]
) -> list[tuple[int, str, TensorSpec]]:
    return sorted((position, name, specs[name]) for name, position in positions.items())
