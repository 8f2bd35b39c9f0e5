"""One walk over every table of a ``.tflite`` file: it checks all bounds and gathers facts.

tflite-runtime has no verifier of its own, so this walk is what keeps a cut file from it.
"""

from __future__ import annotations

import attrs

from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import ModelLoadError
from litemirror_signatures.flatbuffer import Table, checked_index

MAX_NESTING = 64
"""Graphs that call graphs, as in loops within loops. The engines follow them on the C stack."""

# Builtin options that hold more than scalars: union tag -> the slots of their 4-byte vectors.
# In order: ConcatEmbeddings, Reshape, Squeeze, Bucketize.
_OPTION_VECTORS = {3: (1, 2), 17: (0,), 30: (0,), 115: (0,)}
_VAR_HANDLE_OPTIONS = 111
# Union tag -> the slots that name a graph to call. In order: If, While, CallOnce.
_CALLS = {92: (0, 1), 93: (0, 1), 103: (0,)}
_QUANTIZATION_FEATURES = {2: "blockwise quantization", 3: "multi-axis quantization"}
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
    root = Table.root(content)
    found = Survey()
    root.string(3)
    root.numbers(5, "i4")
    buffers = root.tables(4)
    if any(buffer.scalar(1, "u8") > 1 for buffer in buffers):
        found.features.add("weights stored after the flatbuffer")
    if root.tables(9):
        found.features.add("weights stored in other files")
    for entry in root.tables(6):
        entry.string(0)
        checked_index(entry.scalar(1, "u4"), len(buffers))
    for signature in root.tables(7):
        signature.string(3)
    code_count = len(root.tables(1))
    calls: list[set[int]] = [set() for _ in range(len(root.tables(2)))]
    for index, subgraph in enumerate(root.tables(2)):
        subgraph.string(4)
        tensors = subgraph.tables(0)
        for tensor in tensors:
            checked_index(tensor.scalar(2, "u4"), max(len(buffers), 1))
            _visit_tensor(tensor, found)
            if tensor.scalar(5, "u1"):
                found.graphs_with_variables.add(index)
        _check_tensor_lists(subgraph, (1, 2), len(tensors))
        for operator in subgraph.tables(3):
            found.used_codes.add(checked_index(operator.scalar(0, "u4"), code_count))
            _check_tensor_lists(operator, (1, 2, 8), len(tensors))
            calls[index] |= {checked_index(at, len(calls)) for at in _visit_options(operator)}
    _check_nesting(calls)
    return found


def _check_nesting(calls: list[set[int]]) -> None:
    level = set(range(len(calls)))
    for _ in range(MAX_NESTING):
        level = {callee for graph in level for callee in calls[graph]}
    if level:
        raise ModelLoadError(
            f"the graphs call each other in a circle, or deeper than the limit of {MAX_NESTING}"
        )


def _check_tensor_lists(table: Table, slots: tuple[int, ...], count: int) -> None:
    for slot in slots:
        for index in table.numbers(slot, "i4").tolist():
            if index != -1:  # An optional input that is left out.
                checked_index(index, count)


def _visit_tensor(tensor: Table, found: Survey) -> None:
    name, shape = tensor.string(3), tensor.numbers(0, "i4")
    tensor.numbers(7, "i4")
    code = tensor.scalar(1, "i1")
    data_type = _TYPES.get(code)
    found.features.add(f"{data_type or f'type {code}'} tensors")
    if quantization := tensor.table(4):
        scales = [quantization.numbers(slot, "f4") for slot in (0, 1, 2)][-1]
        quantization.numbers(3, "i8")
        quantization.table(5)
        if feature := _QUANTIZATION_FEATURES.get(quantization.scalar(4, "u1")):
            found.features.add(feature)
        axis = quantization.scalar(6, "i4")
        if scales.size and shape.size and not 0 <= axis < len(shape):
            found.faults.append(
                f"tensor {name!r} has quantized_dimension {axis} but rank {len(shape)}"
            )
    if sparsity := tensor.table(6):
        _visit_sparsity(sparsity)
    for variant in tensor.tables(9):
        variant.numbers(0, "i4")


def _visit_sparsity(sparsity: Table) -> None:
    sparsity.numbers(0, "i4")
    sparsity.numbers(1, "i4")
    for dimension in sparsity.tables(2):
        for tag_slot in (2, 4):  # Segments and indices: unions of int32, uint16 and uint8 vectors.
            if vector := dimension.table(tag_slot + 1):
                vector.numbers(0, {1: "i4", 2: "u2"}.get(dimension.scalar(tag_slot, "u1"), "u1"))


def _visit_options(operator: Table) -> list[int]:
    """Returns the graphs that the operator calls."""
    operator.numbers(5, "u1")
    operator.numbers(7, "u1")
    operator.table(12)
    if options := operator.table(4):
        tag = operator.scalar(3, "u1")
        for slot in _OPTION_VECTORS.get(tag, ()):
            options.numbers(slot, "i4")
        if tag == _VAR_HANDLE_OPTIONS:
            options.string(0)
            options.string(1)
        return [options.scalar(slot, "i4") for slot in _CALLS.get(tag, ())]
    return []
