"""FULLY_CONNECTED operators that flatten their input themselves, and a file in which none does.

The CPU's kernels take any input as rows of the weights' depth, so converters may leave the RESHAPE
out. LiteRT's GPU accelerator accepts such an operator, and then reads only the first values.
"""

from __future__ import annotations

import math
import struct
from typing import Any

from litemirror_signatures.archives import (
    read_packed_files,
    with_packed_files,
    without_packed_files,
)
from litemirror_signatures.flatbuffer_writer import Draft, Following
from litemirror_signatures.tflite import schema
from litemirror_signatures.tflite.nodes import Node
from litemirror_signatures.tflite.reader import TFLiteDeclaration
from litemirror_signatures.tflite.rewriting import as_they_are, check_can_move, with_new_root

_RESHAPE = 22
_INT32 = 2


def implicit_flattenings(model: TFLiteDeclaration) -> list[tuple[int, Node]]:
    """Each such operator, after the number of its graph."""
    return [
        (graph, node)
        for graph in range(model.graph_count)
        for node in model.nodes(graph)
        if node.operator.name == "FULLY_CONNECTED" and _flattens(model, graph, node)
    ]


def with_explicit_flattening(model: TFLiteDeclaration) -> bytes:
    """The file with a RESHAPE before each such operator. Its tensors keep their numbers."""
    flattenings = implicit_flattenings(model)
    if not flattenings:
        return model.content
    rewrite = _Rewrite(without_packed_files(model.content))
    check_can_move(model, rewrite.root)
    graphs = [
        rewrite.graph(graph, {node.index for own, node in flattenings if own == graph})
        for graph in range(model.graph_count)
    ]
    return with_packed_files(rewrite.file(graphs), read_packed_files(model.content))


def _flattens(model: TFLiteDeclaration, graph: int, node: Node) -> bool:
    if len(node.inputs) < 2 or schema.OMITTED_TENSOR in node.inputs[:2]:
        return False
    source, weights = (model.tensor_spec(tensor, graph) for tensor in node.inputs[:2])
    if not (source.shape_signature and weights.shape_signature):
        return False
    width, depth = source.shape_signature[-1], weights.shape_signature[-1]
    return 0 < width != depth > 0


class _Rewrite:
    """The old tables stay where they are, and new lists refer to them and to the additions."""

    def __init__(self, body: bytes) -> None:
        self.root = schema.Model.root(body)
        self._body = bytearray(body)
        self._buffers: list[Any] = [Following(table.position) for table in self.root.buffers]
        if not self._buffers:
            self._buffers.append(Draft(schema.Buffer))  # Buffer 0 stands for no data.

    def graph(self, index: int, flattening: set[int]) -> Draft:
        subgraph = self.root.subgraphs[index]
        tensors: list[Any] = [Following(table.position) for table in subgraph.tensors]
        operators: list[Any] = []
        flattened: dict[tuple[int, int], int] = {}
        for position, operator in enumerate(subgraph.operators):
            if position in flattening:
                source, weights = operator.inputs.tolist()[:2]
                depth = int(subgraph.tensors[weights].shape[-1])
                if (source, depth) not in flattened:
                    tensors += self._shape_and_rows(subgraph.tensors[source], depth)
                    shape, rows = len(tensors) - 2, len(tensors) - 1
                    operators.append(self._reshape(source, shape, rows))
                    flattened[source, depth] = rows
                self._set_first_input(operator, flattened[source, depth])
            operators.append(Following(operator.position))
        fields = as_they_are(subgraph) | {"tensors": tensors, "operators": operators}
        return Draft(schema.SubGraph, **fields)

    def file(self, graphs: list[Draft]) -> bytes:
        codes = [Following(table.position) for table in self.root.operator_codes]
        reshape = Draft(
            schema.OperatorCode, deprecated_builtin_code=_RESHAPE, builtin_code=_RESHAPE
        )
        fields = as_they_are(self.root)
        fields |= {"operator_codes": [*codes, reshape], "subgraphs": graphs}
        fields["buffers"] = self._buffers
        return bytes(with_new_root(bytes(self._body), Draft(schema.Model, **fields)))

    def _shape_and_rows(self, source: schema.Tensor, depth: int) -> list[Draft]:
        self._buffers.append(Draft(schema.Buffer, data=struct.pack("<2i", -1, depth)))
        shape = Draft(schema.Tensor, shape=[2], type=_INT32, buffer=len(self._buffers) - 1)
        rows = Draft(
            schema.Tensor,
            shape=[math.prod(source.shape.tolist()) // depth, depth],
            type=source.type,
            name=f"{source.name}/flattened",
            quantization=as_they_are(source).get("quantization"),
        )
        return [shape, rows]

    def _reshape(self, source: int, shape: int, rows: int) -> Draft:
        code = len(self.root.operator_codes)
        return Draft(schema.Operator, opcode_index=code, inputs=[source, shape], outputs=[rows])

    def _set_first_input(self, operator: schema.Operator, tensor: int) -> None:
        vector = operator.file.follow(operator.position_of("inputs"))
        struct.pack_into("<i", self._body, vector + 4, tensor)  # After the vector's length.
