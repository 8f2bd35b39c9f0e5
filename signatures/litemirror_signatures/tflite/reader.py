"""The reader of ``.tflite`` files. Numbers in ``table.x(n)`` calls are the schema's slots."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from litemirror_signatures.data_type import DataType
from litemirror_signatures.declaration import Declaration, Detector, GraphSpec, checked_spec
from litemirror_signatures.errors import InvalidOptionError, ModelLoadError
from litemirror_signatures.flatbuffer import Table, checked_index
from litemirror_signatures.quantization import declared_quantization
from litemirror_signatures.specs import Operator, Signature, TensorSpec
from litemirror_signatures.tflite.operators import builtin_name

if TYPE_CHECKING:
    from litemirror_signatures.metadata import Metadata
    from litemirror_signatures.tflite.survey import Survey

_CUSTOM = 32
_CONTROL_FLOW = (118, 119, 129)  # IF, WHILE, CALL_ONCE
_POST_PROCESS = "TFLite_Detection_PostProcess"


def read(content: bytes, path: str | None) -> Declaration:
    return TFLiteDeclaration(content)


class TFLiteDeclaration(Declaration):
    """Reads the primary graph's inputs and outputs at once, and the rest on first use."""

    def __init__(self, content: bytes) -> None:
        root = Table.root(content)
        # Converters put the weights or the operator codes last, so these show most cuts early.
        for buffer in root.tables(4):
            buffer_data(buffer, content)
        self._codes = [_operator_code(table) for table in root.tables(1)]
        if not root.tables(2):
            raise ModelLoadError("the TFLite model has no graph")
        self._primary = _graph(root.tables(2)[0])
        super().__init__(content, self._primary.inputs, self._primary.outputs)
        if any(code in _CONTROL_FLOW for code, _, _ in self._codes):
            self.verify()  # No engine checks that graphs do not call each other for ever.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.content,)

    def graph(self, index: int) -> GraphSpec:
        return _graph(Table.root(self.content).tables(2)[index]) if index else self._primary

    @functools.cached_property
    def signatures(self) -> Mapping[str, Signature]:
        root = Table.root(self.content)
        subgraphs = root.tables(2)
        graphs = functools.cache(lambda index: _graph(subgraphs[index]))
        signatures = {}
        for table in root.tables(7):
            key, index = table.string(2), table.scalar(4, "u4")
            graph = graphs(index)
            inputs = _positions(key, table, 0, graph.input_ids)
            outputs = _positions(key, table, 1, graph.output_ids)
            signatures[key] = graph.signature(key, index, inputs, outputs)
        return signatures

    @functools.cached_property
    def survey(self) -> Survey:
        """What only a walk over every table tells."""
        from litemirror_signatures.tflite.survey import survey

        return survey(self.content)

    @property
    def listed_operators(self) -> tuple[Operator, ...]:
        """The whole table of operator codes: a runtime must know even the unused builtin ones."""
        return tuple(sorted({_operator(*code) for code in self._codes}))

    @functools.cached_property
    def operators(self) -> tuple[Operator, ...]:
        return tuple(sorted({_operator(*self._codes[index]) for index in self.survey.used_codes}))

    @property
    def is_stateful(self) -> bool:
        return bool(self.survey.graphs_with_variables) or any(
            operator.name in ("VAR_HANDLE", "FlexVarHandleOp") for operator in self.operators
        )

    @functools.cached_property
    def metadata(self) -> Metadata | None:
        from litemirror_signatures.tflite.metadata_reader import read_metadata

        root = Table.root(self.content)
        for entry in root.tables(6):
            if entry.string(0) == "TFLITE_METADATA":
                data = buffer_data(root.tables(4)[entry.scalar(1, "u4")], self.content)
                return read_metadata(data, self.content, len(self.inputs), len(self.outputs))
        return None

    @property
    def detector(self) -> Detector | None:
        names = [name for _, name, _ in self._codes]
        if _POST_PROCESS not in names:
            return None
        ids = self._primary.output_ids
        for operator in Table.root(self.content).tables(2)[0].tables(3):
            results = operator.numbers(2, "i4").tolist()
            code = checked_index(operator.scalar(0, "u4"), len(names))
            if names[code] == _POST_PROCESS and len(results) == 4 and set(results) <= set(ids):
                return Detector(tuple(map(ids.index, results)), _class_count(operator))
        return None

    def verify(self) -> None:
        _ = self.survey, self.signatures


def buffer_data(buffer: Table, content: bytes) -> memoryview:
    """A Buffer's bytes, which in very large models lie after the flatbuffer."""
    offset = buffer.scalar(1, "u8")
    if offset <= 1:
        return buffer.numbers(0, "u1").data
    end = offset + buffer.scalar(2, "u8")
    if end > len(content):
        raise ModelLoadError(
            f"the file is cut short: it has {len(content)} bytes but its weights reach to byte "
            f"{end}. Download or export it again."
        )
    return memoryview(content)[offset:end]


def _operator_code(table: Table) -> tuple[int, str, int]:
    code = max(table.scalar(0, "i1"), table.scalar(3, "i4"))
    return code, table.string(1), table.scalar(2, "i4", 1)


def _operator(code: int, custom_name: str, version: int) -> Operator:
    if code != _CUSTOM:
        return Operator(builtin_name(code), version)
    return Operator(custom_name, version, "flex" if custom_name.startswith("Flex") else "custom")


def _class_count(operator: Table) -> int | None:
    from flatbuffers import flexbuffers

    options = operator.numbers(5, "u1").tobytes()
    try:
        return int(flexbuffers.GetRoot(options).AsMap["num_classes"].AsInt)
    except Exception:  # The library checks nothing, so damage can raise anything.
        return None


def _graph(subgraph: Table) -> GraphSpec:
    tensors = subgraph.tables(0)
    inputs, outputs = (tuple(subgraph.numbers(slot, "i4").tolist()) for slot in (1, 2))
    specs = {index: _spec(tensors[index]) for index in inputs + outputs}
    return GraphSpec(
        tuple(specs[index] for index in inputs),
        tuple(specs[index] for index in outputs),
        inputs,
        outputs,
    )


def _spec(tensor: Table) -> TensorSpec:
    name = tensor.string(3)
    data_type = DataType.from_code("tflite", tensor.scalar(1, "i1"))
    shape = tensor.numbers(0, "i4").tolist()
    parameters = None
    if table := tensor.table(4):
        try:
            parameters = declared_quantization(
                data_type, table.numbers(2, "f4"), table.numbers(3, "i8"), table.scalar(6, "i4")
            )
        except InvalidOptionError as error:
            raise ModelLoadError(f"tensor {name!r} has damaged quantization: {error}") from None
    signature = tensor.numbers(7, "i4").tolist() or shape
    return checked_spec(TensorSpec(name, data_type, shape, signature, parameters))


def _positions(key: str, signature: Table, slot: int, ids: tuple[int, ...]) -> dict[str, int]:
    by_id = {tensor: position for position, tensor in reversed(list(enumerate(ids)))}
    positions = {}
    for entry in signature.tables(slot):
        name, tensor = entry.string(0), entry.scalar(1, "u4")
        if tensor not in by_id:
            raise ModelLoadError(
                f"signature {key!r} gives the name {name!r} to tensor {tensor}, which is not an "
                f"{('input', 'output')[slot]} of its graph. Export the model again."
            )
        positions[name] = by_id[tensor]
    return positions
