"""The reader of onnxruntime's ``.ort`` flatbuffers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import LiteMirrorError, ModelLoadError
from litemirror_signatures.packing import unpack
from litemirror_signatures.readers import ort_schema as schema
from litemirror_signatures.readers.onnx_graph import Node, check_nesting, declare, tensor_spec
from litemirror_signatures.specs import TensorSpec

if TYPE_CHECKING:
    from numpy.typing import NDArray


def read(content: bytes, path: str | None) -> Declaration:
    model = schema.InferenceSession.root(content).model
    if not model or not model.graph:
        raise ModelLoadError("the ORT file has no graph")
    graph = model.graph
    initializers = {tensor.name: tensor for tensor in graph.initializers}
    values = {value.name: value for value in graph.node_args}
    nodes = list(_nodes(graph, 0))

    def constant(name: str) -> NDArray[Any] | None:
        try:
            tensor = initializers[name]
            data_type = DataType.from_code("onnx", tensor.data_type)
            return unpack(tensor.raw_data.data, data_type, tuple(tensor.dims[:2].tolist()), name)
        except (KeyError, ValueError, LiteMirrorError):
            return None

    used = {"", "ai.onnx", *(node.domain for node in nodes)}  # The file lists every known domain.
    return declare(
        content,
        model.ir_version,
        [(opset.domain, opset.version) for opset in model.opset_import if opset.domain in used],
        [_spec(name, values.get(name)) for name in graph.inputs if name not in initializers],
        [_spec(name, values.get(name)) for name in graph.outputs],
        nodes,
        constant,
        {entry.key: entry.value for entry in model.metadata_props},
    )


def _nodes(graph: schema.Graph, depth: int) -> Iterator[Node]:
    check_nesting(depth)
    for node in graph.nodes:
        integers = {}
        for attribute in node.attributes:
            integers[attribute.name] = attribute.i
            if inner := attribute.graph:
                yield from _nodes(inner, depth + 1)
        yield Node(node.domain, node.op_type, node.inputs, node.outputs, integers)


def _spec(name: str, value: schema.ValueInfo | None) -> TensorSpec:
    described = value.type.value if value and value.type else None
    if described is None:
        return TensorSpec(name, None, None)
    if not isinstance(described, schema.TensorTypeAndShape):
        return tensor_spec(name, None, None)
    shape = described.shape
    sizes = [_size(dimension.value) for dimension in shape.dim] if shape else None
    return tensor_spec(name, described.elem_type, sizes)


def _size(value: schema.DimensionValue | None) -> int:
    return int(value.dim_value) if value and value.dim_type == schema.FIXED_DIMENSION else -1
