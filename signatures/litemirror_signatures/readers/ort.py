"""The reader of onnxruntime's ``.ort`` flatbuffers. Numbers are the schema's slots."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import LiteMirrorError, ModelLoadError
from litemirror_signatures.flatbuffer import Table
from litemirror_signatures.packing import unpack
from litemirror_signatures.readers.onnx_graph import Node, check_nesting, declare, tensor_spec
from litemirror_signatures.specs import TensorSpec

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TENSOR_TYPE = 1
_FIXED_DIMENSION = 1


def read(content: bytes, path: str | None) -> Declaration:
    model = Table.root(content).table(1)
    graph = model and model.table(7)
    if not model or not graph:
        raise ModelLoadError("the ORT file has no graph")
    initializers = {tensor.string(0): tensor for tensor in graph.tables(0)}
    values = {value.string(0): value for value in graph.tables(1)}
    nodes = list(_nodes(graph, 0))

    def constant(name: str) -> NDArray[Any] | None:
        try:
            tensor = initializers[name]
            data_type = DataType.from_code("onnx", tensor.scalar(3, "i4"))
            shape = tuple(tensor.numbers(2, "i8")[:2].tolist())
            return unpack(tensor.numbers(4, "u1").data, data_type, shape, name)
        except (KeyError, ValueError, LiteMirrorError):
            return None

    used = {"", "ai.onnx", *(node.domain for node in nodes)}  # The file lists every known domain.
    opsets = [(opset.string(0), opset.scalar(1, "i8")) for opset in model.tables(1)]
    return declare(
        content,
        model.scalar(0, "i8"),
        [opset for opset in opsets if opset[0] in used],
        [_spec(name, values.get(name)) for name in graph.strings(5) if name not in initializers],
        [_spec(name, values.get(name)) for name in graph.strings(6)],
        nodes,
        constant,
    )


def _nodes(graph: Table, depth: int) -> Iterator[Node]:
    check_nesting(depth)
    for node in graph.tables(2):
        integers = {}
        for attribute in node.tables(10):
            integers[attribute.string(0)] = attribute.scalar(4, "i8")
            if inner := attribute.table(7):
                yield from _nodes(inner, depth + 1)
        yield Node(node.string(2), node.string(5), node.strings(8), node.strings(9), integers)


def _spec(name: str, value: Table | None) -> TensorSpec:
    info = value and value.table(2)
    tensor = info and info.table(2)
    if not info or not tensor:
        return tensor_spec(name, 0, None)
    if info.scalar(1, "u1") != _TENSOR_TYPE:
        return tensor_spec(name, None, None)
    shape = tensor.table(1)
    sizes = [_size(dimension.table(0)) for dimension in shape.tables(0)] if shape else None
    return tensor_spec(name, tensor.scalar(0, "i4"), sizes)


def _size(value: Table | None) -> int:
    return int(value.scalar(1, "i8")) if value and value.scalar(0, "i1") == _FIXED_DIMENSION else -1
