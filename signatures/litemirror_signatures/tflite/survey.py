"""One walk over every table of a ``.tflite`` file: it checks all bounds and gathers facts.

tflite-runtime has no verifier of its own, so this walk is what keeps a cut file from it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs

from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import ModelLoadError
from litemirror_signatures.flatbuffer import Table, checked_index
from litemirror_signatures.tflite import schema

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_NESTING = 64
"""Graphs that call graphs, as in loops within loops. The engines follow them on the C stack."""

_QUANTIZATION_FEATURES: dict[type, str] = {
    schema.BlockwiseQuantization: "blockwise quantization",
    schema.MultiAxisQuantization: "multi-axis quantization",
}
_TYPES = {member._codes["tflite"]: member for member in DataType}


@attrs.define
class Survey:
    """``features`` are the file's optional parts, by name. ``faults`` make every runtime refuse."""

    used_codes: set[int] = attrs.Factory(set)
    graphs_with_variables: set[int] = attrs.Factory(set)
    features: set[str] = attrs.Factory(set)
    faults: list[str] = attrs.Factory(list)

    @property
    def fault_summary(self) -> str:
        more = f" (and {len(self.faults) - 1} more)" if self.faults[1:] else ""
        return f"{self.faults[0]}{more}. Export the model again."


def survey(content: bytes) -> Survey:
    root = schema.Model.root(content)
    found = Survey()
    _ = root.description, root.metadata_buffer  # Reading a field checks its bounds.
    if any(buffer.lies_outside for buffer in root.buffers):
        found.features.add("weights stored after the flatbuffer")
    if root.external_buffers:
        found.features.add("weights stored in other files")
    for entry in root.metadata:
        entry.verify()
        checked_index(entry.buffer, len(root.buffers))
    for signature in root.signature_defs:
        signature.verify()
    calls = [_visit_graph(root, index, found) for index in range(len(root.subgraphs))]
    _check_nesting(calls)
    return found


def _visit_graph(root: schema.Model, index: int, found: Survey) -> set[int]:
    """Returns the graphs that this one calls."""
    subgraph = root.subgraphs[index]
    _ = subgraph.name
    for tensor in subgraph.tensors:
        checked_index(tensor.buffer, max(len(root.buffers), 1))
        _visit_tensor(tensor, found)
        if tensor.is_variable:
            found.graphs_with_variables.add(index)
    _check_tensor_ids(subgraph, subgraph.inputs, subgraph.outputs)
    callees = set()
    for operator in subgraph.operators:
        operator.verify()
        found.used_codes.add(checked_index(operator.opcode_index, len(root.operator_codes)))
        _check_tensor_ids(subgraph, operator.inputs, operator.outputs, operator.intermediates)
        for callee in _called_graphs(operator.builtin_options):
            callees.add(checked_index(callee, len(root.subgraphs)))
    return callees


def _check_tensor_ids(subgraph: schema.SubGraph, *lists: NDArray[Any]) -> None:
    for tensor_ids in lists:
        for tensor_id in tensor_ids.tolist():
            if tensor_id != schema.OMITTED_TENSOR:
                checked_index(tensor_id, len(subgraph.tensors))


def _visit_tensor(tensor: schema.Tensor, found: Survey) -> None:
    tensor.verify()
    data_type = _TYPES.get(tensor.type, f"type {tensor.type}")
    found.features.add(f"{data_type} tensors")
    if quantization := tensor.quantization:
        if feature := _QUANTIZATION_FEATURES.get(type(quantization.details)):
            found.features.add(feature)
        axis, rank = quantization.quantized_dimension, len(tensor.shape)
        if quantization.scale.size and rank and not 0 <= axis < rank:
            found.faults.append(
                f"tensor {tensor.name!r} has quantized_dimension {axis} but rank {rank}"
            )


def _called_graphs(options: Table | None) -> tuple[int, ...]:
    match options:
        case schema.IfOptions():
            return options.then_subgraph_index, options.else_subgraph_index
        case schema.WhileOptions():
            return options.cond_subgraph_index, options.body_subgraph_index
        case schema.CallOnceOptions():
            return (options.init_subgraph_index,)
    return ()


def _check_nesting(calls: list[set[int]]) -> None:
    level = set(range(len(calls)))
    for _ in range(MAX_NESTING):
        level = {callee for graph in level for callee in calls[graph]}
    if level:
        raise ModelLoadError(
            f"the graphs call each other in a circle, or deeper than the limit of {MAX_NESTING}"
        )
