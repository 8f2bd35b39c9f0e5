"""Everything that a model declares, as the report behind ``litemirror inspect``."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from litemirror._common.reports import Report, json_fields, table
from litemirror._mirror.bundles import stage_names
from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.inspection.metadata_text import metadata_rows, one_line
from litemirror.inspection.roles import allocated_spec, role
from litemirror.model import Model, ModelSource
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import LiteMirrorError, ModelLoadError
from litemirror_signatures.metadata import Metadata
from litemirror_signatures.quantization import QuantizationParameters
from litemirror_signatures.specs import Operator, Shape, byte_count, format_tensor

_OPERATORS_A_LINE = 3
_LONGEST_PROPERTY = 100


@attrs.frozen
class TensorDescription:
    """An input or output. ``name`` is the signature's, and ``tensor_name`` the graph's.

    The four outputs of the standard detection post-process have a ``role``, and get the
    ``allocated_shape`` in place of the shape that the file declares.
    """

    index: int
    name: str
    data_type: DataType | None
    shape: Shape | None
    shape_signature: Shape | None
    quantization_parameters: QuantizationParameters | None
    tensor_name: str
    num_bytes: int | None
    role: str | None
    allocated_shape: Shape | None


@attrs.frozen
class SignatureDescription:
    """The tensors of the graph with index ``graph``, by position, under a signature's names."""

    graph: int
    inputs: tuple[TensorDescription, ...]
    outputs: tuple[TensorDescription, ...]


@attrs.frozen(repr=False)
class Description(Report):
    """What a model expects and gives. ``properties`` are an ONNX file's notes about itself."""

    format: str
    inputs: tuple[TensorDescription, ...]
    outputs: tuple[TensorDescription, ...]
    signatures: Mapping[str, SignatureDescription]
    operators: tuple[Operator, ...]
    is_stateful: bool
    ir_version: int | None
    opsets: Mapping[str, int]
    metadata: Metadata | None
    warnings: tuple[str, ...]
    packed_files: tuple[str, ...]
    properties: Mapping[str, str]
    _label_counts: Mapping[int, Mapping[str, int]]
    """By output position and locale. It lacks the outputs whose labels cannot be read."""
    _second_stage: "Description | None" = None

    def to_dict(self) -> dict[str, Any]:
        data = json_fields(self)
        if self._second_stage:
            data["then"] = self._second_stage.to_dict()
        for position, counts in self._label_counts.items():
            data["metadata"]["outputs"][position]["label_counts"] = dict(counts)
        return data

    def lines(self) -> Iterator[str]:
        yield self._headline()
        yield from _section("Tensors", _tensor_rows(self.inputs, self.outputs))
        has_scalars = any(not (tensor.allocated_shape or tensor.shape) for tensor in self.outputs)
        if self.format == "tflite" and has_scalars:
            yield "  An output listed as a scalar may get its real shape only at allocation."
        for key, signature in self.signatures.items():
            rows = _tensor_rows(signature.inputs, signature.outputs)
            yield from _section(f"Signature {key} (graph {signature.graph})", rows)
        yield from _section("Operators", _operator_rows(self.operators))
        if rows := self._metadata_rows():
            yield from _section("Metadata", rows)
        if self.warnings:
            yield ""
            yield from (f"warning: {warning}" for warning in self.warnings)
        if self._second_stage:
            yield from ("", "Second stage", *self._second_stage.lines())

    def _headline(self) -> str:
        facts = [f"{self.format} model", "stateful" if self.is_stateful else "stateless"]
        if self.ir_version:
            opsets = [f"{domain or 'ai.onnx'} {number}" for domain, number in self.opsets.items()]
            facts += [f"IR version {self.ir_version}", f"opsets {', '.join(opsets)}"]
        return ", ".join(facts)

    def _metadata_rows(self) -> list[Sequence[object]]:
        rows: list[Sequence[object]] = []
        files = list(self.packed_files)
        if self.metadata:
            rows += metadata_rows(self.metadata, self._label_counts)
            files = [file.name for file in self.metadata.files] + files
        if files:
            rows.append(("files", ", ".join(dict.fromkeys(files))))
        for key, value in self.properties.items():
            text = one_line(value)
            ellipsis = "..." if len(text) > _LONGEST_PROPERTY else ""
            rows.append((key, text[:_LONGEST_PROPERTY] + ellipsis))
        return rows


@attrs.frozen(repr=False)
class BundleDescription(Report):
    """The ``models`` in a MediaPipe bundle, by the paths that follow the bundle's own."""

    format: str = attrs.field(default="bundle", init=False)
    models: tuple[str, ...]
    _path: str

    def lines(self) -> Iterator[str]:
        yield f"bundle of {len(self.models)} model(s), each of which goes where a model's path does"
        yield from (f"  {self._path}/{name}" for name in self.models)
        if stages := stage_names(self.models):
            yield "As a task, it runs {}, and then {} on a crop of each detection.".format(*stages)


def describe(model: ModelSource, format: str | None = None) -> Description | BundleDescription:
    """What a model declares, or which models a bundle holds. A TFLite model needs no engine.

    >>> import litemirror as lm
    >>> lm.describe(lm.example_path("digits.tflite")).inputs[0].num_bytes
    64
    """
    try:
        loaded = Model.load(model, format)
    except ModelLoadError as error:
        if not error.models:
            raise
        return BundleDescription(error.models, error.path or "BUNDLE")
    return _describe_model(loaded)


def _describe_model(model: Model) -> Description:
    model.declaration.verify()
    primary = GraphInfo(model)
    signatures = {key: GraphInfo(model, key) for key in model.signatures}
    label_counts, warnings = _count_labels(model.metadata)
    warnings += model.declaration.stale_signatures.values()
    # A graph's signature has the more telling names, so it replaces the primary's entry.
    graphs = {graph.graph_index: graph for graph in (primary, *signatures.values())}
    for graph in graphs.values():
        warnings += _swap_warnings(graph)
    return Description(
        format=model.format,
        inputs=_tensors(primary, primary.inputs),
        outputs=_tensors(primary, primary.outputs),
        signatures={key: _signature(graph) for key, graph in signatures.items()},
        operators=model.operators,
        is_stateful=model.is_stateful,
        ir_version=model.ir_version,
        opsets=dict(model.opsets),
        metadata=model.metadata,
        warnings=tuple(warnings),
        packed_files=model.declaration.packed_file_names,
        properties=model.declaration.properties,
        label_counts=label_counts,
        second_stage=_describe_model(model.second_stage) if model.second_stage else None,
    )


def _signature(graph: GraphInfo) -> SignatureDescription:
    inputs, outputs = _tensors(graph, graph.inputs), _tensors(graph, graph.outputs)
    return SignatureDescription(graph.graph_index, inputs, outputs)


def _tensors(graph: GraphInfo, tensors: Sequence[TensorInfo]) -> tuple[TensorDescription, ...]:
    return tuple(
        TensorDescription(
            index=tensor.position,
            name=tensor.name,
            data_type=tensor.spec.data_type,
            shape=tensor.spec.shape,
            shape_signature=tensor.spec.shape_signature,
            quantization_parameters=tensor.spec.quantization_parameters,
            tensor_name=tensor.spec.name,
            num_bytes=byte_count(tensor.spec.data_type, tensor.spec.shape),
            role=role(graph, tensor),
            allocated_shape=allocated_spec(graph, tensor).shape if role(graph, tensor) else None,
        )
        for tensor in tensors
    )


def _count_labels(metadata: Metadata | None) -> tuple[dict[int, dict[str, int]], list[str]]:
    """The counts by output and locale, and a warning for each output whose labels are damaged."""
    counts, warnings = {}, []
    for position, tensor in enumerate(metadata.outputs if metadata else ()):
        try:
            locales = tensor.labels_by_locale
            counts[position] = {locale: len(labels) for locale, labels in locales.items()}
        except LiteMirrorError as error:
            warnings.append(str(error))
    return counts, warnings


def _swap_warnings(graph: GraphInfo) -> Iterator[str]:
    """iOS checks only the byte count of what is copied in, and so does Java for a ByteBuffer."""
    by_size = collections.defaultdict(list)
    for tensor in graph.inputs:
        type_and_shape = tensor.spec.data_type, tensor.spec.shape
        by_size[byte_count(*type_and_shape) or type_and_shape].append(tensor)
    where = "" if graph.signature is None else f"signature {graph.signature!r}: "
    for group in by_size.values():
        if len(group) > 1:
            names = [tensor.name for tensor in group]
            order = ""
            if graph.signature is not None and names != sorted(names):
                order = " Their positions are not in the order of their names."
            yield (
                f"{where}{' and '.join(tensor.label for tensor in group)} have the same size, "
                f"so they could be swapped unnoticed.{order} Pass them by name."
            )


def _section(title: str, rows: Sequence[Sequence[object]]) -> Iterator[str]:
    yield from ("", title)
    yield from table(rows)


def _tensor_rows(
    inputs: Sequence[TensorDescription], outputs: Sequence[TensorDescription]
) -> list[Sequence[object]]:
    rows = [_tensor_row("input", tensor) for tensor in inputs]
    return rows + [_tensor_row("output", tensor) for tensor in outputs]


def _tensor_row(side: str, tensor: TensorDescription) -> Sequence[object]:
    shape = tensor.allocated_shape or tensor.shape
    shape_signature = tensor.allocated_shape or tensor.shape_signature
    count = byte_count(tensor.data_type, shape)
    size = "" if count is None else f"{count} bytes"
    if size and shape and shape != shape_signature:
        size += f" at {'x'.join(map(str, shape))}"
    return (
        f"{side} {tensor.index}",
        tensor.name,
        format_tensor(tensor.data_type, shape_signature),
        size,
        tensor.role or tensor.quantization_parameters or "",
    )


def _operator_rows(operators: Sequence[Operator]) -> list[Sequence[object]]:
    blanks = [""] * (-len(operators) % _OPERATORS_A_LINE)
    cells = [*map(str, operators), *blanks]
    return [cells[at : at + _OPERATORS_A_LINE] for at in range(0, len(cells), _OPERATORS_A_LINE)]
