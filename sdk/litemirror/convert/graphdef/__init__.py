"""Frozen TensorFlow graphs, repaired where MNN would get them wrong, and converted to MNN."""

from __future__ import annotations

from typing import Any

from litemirror.convert.graphdef.graph import Graph, set_shape, shape_of
from litemirror.convert.graphdef.tensor_arrays import repair_tensor_arrays
from litemirror.convert.mnn_converter import to_mnn
from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration
from litemirror_signatures.errors import (
    ModelLoadError,
    UnsupportedDataTypeError,
    UnsupportedOperatorError,
)
from litemirror_signatures.readers import mnn
from litemirror_signatures.specs import Operator, TensorSpec, starting_shape

_NOT_RESULTS = ("Placeholder", "Const", "NoOp", "Assert", "TensorArrayV3", "TensorArrayCloseV3")
_NOT_FROZEN = ("Variable", "VariableV2", "VarHandleOp")
_FUNCTIONS = (
    "While",
    "StatelessWhile",
    "If",
    "StatelessIf",
    "PartitionedCall",
    "StatefulPartitionedCall",
)
_EXACT_TYPES = [
    t.code("mnn") for t in (DataType.FLOAT32, DataType.INT32, DataType.INT64, DataType.BOOL)
]


def read(content: bytes, path: str | None) -> Declaration:
    graph = Graph(content)
    types = {node.op for node in graph.nodes.values()}
    _check_operators(types)
    placeholders = [node for node in graph.nodes.values() if node.op == "Placeholder"]
    for node in placeholders:
        if (code := node.attr["dtype"].type) not in _EXACT_TYPES:
            raise UnsupportedDataTypeError(
                f"input {node.name!r} is {DataType.from_code('mnn', code)}, which MNN would not "
                "keep; export the graph with float32 or int32 inputs",
                name=node.name,
            )
    outputs = _outputs(graph)
    shapes = {node.name: shape_of(node, "shape") for node in placeholders}
    wanted = set(outputs)
    repair_tensor_arrays(graph)
    for node in list(graph.nodes.values()):
        _repair(graph, node, node.name in wanted)
    converted = mnn.read(to_mnn(graph.serialized(outputs), "TF"), None)

    if lost := wanted - {spec.name for spec in converted.outputs}:
        raise ModelLoadError(f"MNN's converter lost the outputs {sorted(lost)}")
    types_in_mnn = {spec.name: spec.data_type for spec in converted.inputs}
    inputs = [
        TensorSpec(name, types_in_mnn[name], starting_shape(shape), shape)
        for name, shape in shapes.items()
        if name in types_in_mnn
    ]
    specs = [TensorSpec(name, None, None) for name in outputs]
    return Declaration(
        converted.content, inputs, specs, map(Operator, types - {"Placeholder", "Const"})
    )


def _check_operators(types: set[str]) -> None:
    if variables := types.intersection(_NOT_FROZEN):
        raise ModelLoadError(
            f"the graph is not frozen: it has {', '.join(sorted(variables))}. Turn its variables "
            "into constants with convert_variables_to_constants."
        )
    if newer := sorted(t for t in types if t in _FUNCTIONS or t.startswith("TensorList")):
        raise UnsupportedOperatorError(
            f"MNN cannot run {', '.join(newer)}. Build the graph after "
            "tf.compat.v1.disable_control_flow_v2(), so that it has TensorArrayV3 and plain loops.",
            operators=tuple(newer),
        )


def _outputs(graph: Graph) -> list[str]:
    """A GraphDef lists no outputs: they are the nodes that nothing reads."""
    read = {graph.producer(name).name for node in graph.nodes.values() for name in node.input}
    ends = [n for n in graph.nodes.values() if n.name not in read and n.op not in _NOT_RESULTS]
    # A loop has an Exit for each of its variables, wanted or not.
    results = [node for node in ends if node.op != "Exit"] or ends
    if not results:
        raise ModelLoadError("the graph has no output, or is cut short")
    return [node.name for node in results]


def _repair(graph: Graph, node: Any, is_output: bool) -> None:
    """Steer the converter past its faults outside TensorArrays."""
    if node.op == "Placeholder" and (shape := shape_of(node, "shape")):
        # It reads a batch of -1 as 1, and then drops the broadcasting that 1 makes needless.
        set_shape(node, "shape", [-2 if size < 0 else size for size in shape])
    elif not node.input:
        return
    elif is_output and node.op in ("Identity", "StopGradient", "Snapshot"):
        # It drops a final Identity and its name, but keeps a Reshape to the same shape.
        source = node.input[0]
        shape_node = graph.add(node, "Shape", [source], out_type=DataType.INT32)
        graph.replace(node, "Reshape", [source, shape_node])
    elif node.op == "Enter" and node.attr["is_constant"].b:
        # It merges equal constants, and crashes if one then enters a loop twice.
        constant, name = graph.origin(node.input[0], ("Identity",)), node.name
        if constant.op == "Const":
            node.CopyFrom(constant)
            node.name = name
            node.ClearField("input")
