"""What ONNX and ORT files share: one graph, from which the declaration follows."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np

from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import InvalidOptionError, ModelLoadError
from litemirror_signatures.quantization import QuantizationParameters, declared_quantization
from litemirror_signatures.specs import Operator, TensorSpec, starting_shape

if TYPE_CHECKING:
    from numpy.typing import NDArray

MIN_IR_VERSION = 3
MAX_NESTING = 32
"""Graphs within the attributes of graphs, as in loops."""

_BUILTIN_DOMAINS = ("", "ai.onnx.ml", "com.microsoft")

# Operator -> its quantized inputs, and the input that has its result's scale. An input's scale
# follows it, and a zero point follows each scale.
_QUANTIZED: dict[str, tuple[Sequence[int], int | None]] = {
    "DequantizeLinear": ((0,), None),
    "QuantizeLinear": ((), 1),
    "QGemm": ((0, 3), 7),
    "QLinearConcat": (range(2, 3000, 3), 0),
    **{f"QLinear{name}": ((0, 3), 6) for name in ("MatMul", "Conv", "Add", "Mul")},
    **{
        f"QLinear{name}": ((0,), 3)
        for name in ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")
    },
}


class Node(NamedTuple):
    domain: str
    op_type: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    integers: Mapping[str, int]
    """Its integer attributes."""


def tensor_spec(name: str, type_code: int | None, dimensions: Sequence[int] | None) -> TensorSpec:
    """``type_code`` is None for a sequence, a map or an optional. A dynamic size is negative."""
    if type_code is None:
        return TensorSpec(name, DataType.VARIANT, None)
    signature = None if dimensions is None else [max(size, -1) for size in dimensions]
    data_type = DataType.from_code("onnx", type_code) if type_code else None
    return TensorSpec(name, data_type, starting_shape(signature), signature)


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise ModelLoadError(f"its graphs nest deeper than the limit of {MAX_NESTING}")


def declare(
    content: bytes,
    ir_version: int,
    opsets: Iterable[tuple[str, int]],
    inputs: Iterable[TensorSpec],
    outputs: Iterable[TensorSpec],
    nodes: Sequence[Node],
    constant: Callable[[str], NDArray[Any] | None],
    properties: Mapping[str, str],
) -> Declaration:
    """``nodes`` are those of all graphs; ``constant`` looks a main-graph initializer up."""
    if ir_version < MIN_IR_VERSION:
        raise ModelLoadError(
            f"it has ONNX IR version {ir_version}, and {MIN_IR_VERSION} or above is needed. "
            "Export it again with a newer tool."
        )
    places = collections.defaultdict(list)
    for node in nodes:
        for name, scale in _scale_positions(node):
            places[name].append((node, scale))

    def quantized(spec: TensorSpec) -> TensorSpec:
        found = {_parameters(spec, node, scale, constant) for node, scale in places[spec.name]}
        return attrs.evolve(spec, quantization_parameters=found.pop() if len(found) == 1 else None)

    return Declaration(
        content,
        [*map(quantized, inputs)],
        [*map(quantized, outputs)],
        [*map(_operator, nodes)],
        ir_version,
        {_domain(domain): version for domain, version in opsets},
        properties,
    )


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _operator(node: Node) -> Operator:
    domain = _domain(node.domain)
    name = f"{domain}.{node.op_type}" if domain else node.op_type
    return Operator(name, None, "builtin" if domain in _BUILTIN_DOMAINS else "custom")


def _scale_positions(node: Node) -> Iterator[tuple[str, int]]:
    operands, result = _QUANTIZED.get(node.op_type, ((), None))
    yield from ((node.inputs[at], at + 1) for at in operands if at < len(node.inputs))
    if result is not None and node.outputs:
        yield node.outputs[0], result


def _parameters(
    spec: TensorSpec, node: Node, at: int, constant: Callable[[str], NDArray[Any] | None]
) -> QuantizationParameters | None:
    """None unless scale and zero point are constants, for the whole tensor or along one axis."""
    scale_name, zero_name = [*node.inputs[at : at + 2], "", ""][:2]
    scale = constant(scale_name)
    zero_point = constant(zero_name) if zero_name else np.zeros(0, int)
    if scale is None or zero_point is None or not spec.data_type or node.integers.get("block_size"):
        return None
    if scale.ndim > 1 or (scale.size > 1 and node.op_type.startswith("QL")):
        return None
    axis = node.integers.get("axis", 1)
    axis += len(spec.shape or ()) if axis < 0 else 0
    try:
        with np.errstate(all="ignore"):
            scale, zero_point = scale.astype(np.float32), zero_point.astype(np.int64)
        return declared_quantization(spec.data_type, scale, zero_point, axis)
    except (InvalidOptionError, TypeError, ValueError):
        return None  # ONNX allows what TFLite's scheme cannot say, such as a negative scale.
