"""The reader of ``.mnn`` flatbuffers."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path

from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration, NotThisFormatError
from litemirror_signatures.errors import ModelLoadError
from litemirror_signatures.flatbuffer import checked_index
from litemirror_signatures.readers import mnn_schema as schema
from litemirror_signatures.specs import Operator, TensorSpec, starting_shape

_WITH_WEIGHTS = (schema.Blob, schema.Convolution2D, schema.Scale, schema.LayerNorm)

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
        net = schema.Net.root(content)
        tensors, listed_outputs = net.tensor_names, net.output_names
        main = list(net.oplists)
        every = main + [op for graph in net.subgraphs for op in graph.nodes]
        for op in every:
            op.verify()
    except ModelLoadError:
        raise NotThisFormatError("it starts like one, but is cut short or damaged") from None
    if not tensors or not main:
        raise NotThisFormatError("it has no operators")
    if any(isinstance(op.main, _WITH_WEIGHTS) and op.main.external.size for op in every):
        raise ModelLoadError(
            "its weights are in a separate .weight file; convert it again without "
            "--saveExternalData"
        )

    def names(indices: Iterable[int]) -> list[str]:
        return [tensors[checked_index(index, len(tensors))] for index in indices if index != -1]

    inputs, computed = [], []
    used: set[str] = set()
    scalars: set[str] = set()
    for op in main:
        results = names(op.output_indexes.tolist())
        used.update(names(op.input_indexes.tolist()))
        if _type(op) == "Input":
            inputs += [_input(name, op) for name in results]
        elif _type(op) != "Const":
            computed += results
        if _type(op) == "TensorArraySize":  # MNN hands this scalar out as a vector of one.
            scalars.update(results)

    outputs = listed_outputs or [name for name in computed if name not in used]
    if not outputs or not set(outputs) <= set(tensors):
        raise ModelLoadError(f"the MNN model is damaged: no operator gives its outputs {outputs}")
    return Declaration(
        content,
        inputs,
        [TensorSpec(name, None, () if name in scalars else None) for name in outputs],
        {Operator(_type(op)) for op in every} - {Operator("Input"), Operator("Const")},
    )


@functools.cache
def _operator_names() -> dict[int, str]:
    lines = Path(__file__).with_name("mnn_operators.tsv").read_text("utf-8").splitlines()[1:]
    return {int(code): name for code, name in map(str.split, lines)}


def _type(op: schema.Op) -> str:
    return _operator_names().get(op.type, f"OpType_{op.type}")


def _input(name: str, op: schema.Op) -> TensorSpec:
    if not isinstance(op.main, schema.Input):
        raise ModelLoadError(f"the MNN model is damaged: input {name!r} has no description")
    declared_type = DataType.from_code("mnn", op.main.dtype)
    data_type = _NARROWED.get(declared_type, declared_type)
    # A scalar and an unknown rank are written alike, so neither is claimed.
    signature = [max(size, -1) for size in op.main.dims.tolist()] or None
    return TensorSpec(name, data_type, starting_shape(signature), signature)
