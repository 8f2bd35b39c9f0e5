"""The reader of ``.mnn`` flatbuffers. Numbers are the schema's slots."""

from __future__ import annotations

import functools
from pathlib import Path

from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration, NotThisFormatError
from litemirror_signatures.errors import ModelLoadError
from litemirror_signatures.flatbuffer import Table, checked_index
from litemirror_signatures.specs import Operator, TensorSpec, starting_shape

# A parameter table's union tag -> the slot that points into a file of external weights.
# In order: Blob, Convolution2D, Scale, LayerNorm.
_EXTERNAL = {7: 9, 9: 6, 58: 3, 88: 5}

# Whatever the file calls them, MNN holds these inputs in a narrower type.
_NARROWED = {
    DataType.INT64: DataType.INT32,
    DataType.BOOL: DataType.INT32,
    DataType.FLOAT64: DataType.FLOAT32,
    DataType.FLOAT16: DataType.FLOAT32,
}


def read(content: bytes, path: str | None) -> Declaration:
    """The file has no identifier, so it is one only if its structure holds."""
    try:
        net = Table.root(content)
        tensors, listed = net.strings(7), net.strings(4)
        main = list(net.tables(3))
        every = main + [op for graph in net.tables(10) for op in graph.tables(4)]
        external = any([*map(_has_external_weights, every)])
    except ModelLoadError as error:
        raise NotThisFormatError(str(error).split(". ")[0]) from None
    if not tensors or not main:
        raise NotThisFormatError("it has no operators")
    if external:
        raise ModelLoadError(
            "its weights are in a separate .weight file; convert it again without "
            "--saveExternalData"
        )

    def names(op: Table, slot: int) -> list[str]:
        indices = op.numbers(slot, "i4").tolist()
        return [tensors[checked_index(index, len(tensors))] for index in indices if index != -1]

    inputs = [_input(name, op) for op in main if _type(op) == "Input" for name in names(op, 4)]
    used = {name for op in main for name in names(op, 0)}
    produced = [name for op in main if _type(op) not in ("Input", "Const") for name in names(op, 4)]
    outputs = listed or [name for name in produced if name not in used]
    if not outputs or not set(outputs) <= set(tensors):
        raise ModelLoadError(f"the MNN model is damaged: no operator gives its outputs {outputs}")
    # An array's size is a scalar, though MNN hands it out as a vector of one.
    sizes = {name for op in main if _type(op) == "TensorArraySize" for name in names(op, 4)}
    return Declaration(
        content,
        inputs,
        [TensorSpec(name, None, () if name in sizes else None) for name in outputs],
        {Operator(_type(op)) for op in every} - {Operator("Input"), Operator("Const")},
    )


@functools.cache
def _operator_names() -> dict[int, str]:
    lines = Path(__file__).with_name("mnn_operators.tsv").read_text("utf-8").splitlines()[1:]
    return {int(code): name for code, name in map(str.split, lines)}


def _type(op: Table) -> str:
    code = op.scalar(5, "i4")
    return _operator_names().get(code, f"OpType_{code}")


def _has_external_weights(op: Table) -> bool:
    op.string(3)  # Often the file's last bytes, so reading it shows a cut.
    parameters, slot = op.table(2), _EXTERNAL.get(op.scalar(1, "u1"))
    return bool(parameters and slot and parameters.numbers(slot, "i8").size)


def _input(name: str, op: Table) -> TensorSpec:
    parameters = op.table(2)
    if not parameters:
        raise ModelLoadError(f"the MNN model is damaged: input {name!r} has no description")
    data_type = DataType.from_code("mnn", parameters.scalar(1, "i4", 1))
    # A scalar and an unknown rank are written alike, so neither is claimed.
    signature = [max(size, -1) for size in parameters.numbers(0, "i4").tolist()] or None
    return TensorSpec(
        name, _NARROWED.get(data_type, data_type), starting_shape(signature), signature
    )
