"""The reader of the ``TFLITE_METADATA`` buffer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from litemirror_signatures.errors import ModelLoadError
from litemirror_signatures.flatbuffer import AnyTable, Tables
from litemirror_signatures.metadata import (
    AudioProperties,
    BoundingBoxProperties,
    ImageProperties,
    Metadata,
    PackedFile,
    ScoreCalibration,
    Statistics,
    TensorGroup,
    TensorMetadata,
    Tokenizer,
)
from litemirror_signatures.tflite import metadata_schema as schema


def read_metadata(data: memoryview, content: bytes, inputs: int, outputs: int) -> Metadata:
    """The metadata in ``data``, with an entry for each of the model's inputs and outputs."""
    if bytes(data[4:8]) != schema.IDENTIFIER:
        raise ModelLoadError("the model's metadata is damaged: it lacks the identifier M001")
    root = schema.ModelMetadata.root(data)
    about_model = Metadata(
        name=root.name,
        description=root.description,
        version=root.version,
        author=root.author,
        license=root.license,
        inputs=_padded([], inputs),
        outputs=_padded([], outputs),
        tokenizer=None,
        files=_unique(_files(root.associated_files)),
        model_content=content,
    )
    if not root.subgraph_metadata:
        return about_model

    graph = root.subgraph_metadata[0]
    about_inputs = [_tensor(table, content) for table in graph.input_tensor_metadata]
    about_outputs = [_tensor(table, content) for table in graph.output_tensor_metadata]
    tokenizer, vocabularies = _tokenizer(graph.input_process_units)
    files = [*about_model.files, *_files(graph.associated_files), *vocabularies]
    for tensor in about_inputs + about_outputs:
        files += tensor.files
    return attrs.evolve(
        about_model,
        inputs=_padded(about_inputs, inputs),
        outputs=_padded(about_outputs, outputs),
        tokenizer=tokenizer,
        files=_unique(files),
        input_groups=_groups(graph.input_tensor_groups),
        output_groups=_groups(graph.output_tensor_groups),
        custom=tuple((entry.name, entry.data.tobytes()) for entry in graph.custom_metadata),
    )


def _padded(tensors: list[TensorMetadata], count: int) -> tuple[TensorMetadata, ...]:
    blanks = [TensorMetadata()] * (count - len(tensors))
    return tuple(tensors[:count] + blanks)


def _unique(files: Iterable[PackedFile]) -> tuple[PackedFile, ...]:
    return tuple(dict.fromkeys(files))


def _groups(tables: Tables[schema.TensorGroup]) -> tuple[TensorGroup, ...]:
    return tuple(TensorGroup(group.name, tuple(group.tensor_names)) for group in tables)


def _tensor(table: schema.TensorMetadata, content: bytes) -> TensorMetadata:
    properties = table.content.content_properties if table.content else None
    axes = table.content.range if table.content else None
    tokenizer, vocabularies = _tokenizer(table.process_units)
    files = _files(table.associated_files) + vocabularies
    mean = std = None
    if normalization := _options(table.process_units, schema.NormalizationOptions):
        mean = tuple(normalization.mean.tolist()) or None
        std = tuple(normalization.std.tolist()) or None
    thresholding = _options(table.process_units, schema.ScoreThresholdingOptions)
    return TensorMetadata(
        name=table.name,
        description=table.description,
        dimension_names=tuple(table.dimension_names),
        mean=mean,
        std=std,
        tokenizer=tokenizer,
        files=files,
        model_content=content,
        statistics=_statistics(table.stats),
        score_calibration=_calibration(table.process_units, files, content),
        score_threshold=thresholding.global_score_threshold if thresholding else None,
        content_range=(axes.min, axes.max) if axes else None,
        **_content(properties),
    )


def _content(properties: object) -> dict[str, Any]:
    """The one field of ``TensorMetadata`` that says what the tensor holds, if any does."""
    if isinstance(properties, schema.ImageProperties):
        size = properties.default_size
        width_and_height = (size.width, size.height) if size else None
        return {"image": ImageProperties(properties.color_space, width_and_height)}
    if isinstance(properties, schema.AudioProperties):
        return {"audio": AudioProperties(properties.sample_rate, properties.channels)}
    if isinstance(properties, schema.BoundingBoxProperties):
        index = tuple(properties.index.tolist()) or (0, 1, 2, 3)
        box = BoundingBoxProperties(index, properties.type, properties.coordinate_type)
        return {"bounding_box": box}
    return {}


def _statistics(stats: schema.Stats | None) -> Statistics | None:
    if stats is None or not (stats.min.size or stats.max.size):
        return None
    return Statistics(tuple(stats.min.tolist()), tuple(stats.max.tolist()))


def _calibration(
    units: Tables[schema.ProcessUnit], files: Sequence[PackedFile], content: bytes
) -> ScoreCalibration | None:
    options = _options(units, schema.ScoreCalibrationOptions)
    if options is None:
        return None
    tables = [file for file in files if file.type == "tensor_axis_score_calibration"]
    return ScoreCalibration(
        options.score_transformation, float(options.default_score), _first_name(tables), content
    )


def _options(units: Tables[schema.ProcessUnit], kind: type[AnyTable]) -> AnyTable | None:
    """The options of the first process unit of that kind."""
    return next((unit.options for unit in units if isinstance(unit.options, kind)), None)


def _tokenizer(
    units: Tables[schema.ProcessUnit],
) -> tuple[Tokenizer | None, tuple[PackedFile, ...]]:
    """The tokenizer among the process units, and the files that it refers to."""
    if bert := _options(units, schema.BertTokenizerOptions):
        vocabulary = _files(bert.vocab_file)
        return Tokenizer("bert", _first_name(vocabulary)), vocabulary
    if pieces := _options(units, schema.SentencePieceTokenizerOptions):
        model, vocabulary = _files(pieces.sentencepiece_model), _files(pieces.vocab_file)
        tokenizer = Tokenizer("sentencepiece", _first_name(vocabulary), _first_name(model))
        return tokenizer, model + vocabulary
    if regex := _options(units, schema.RegexTokenizerOptions):
        vocabulary = _files(regex.vocab_file)
        tokenizer = Tokenizer("regex", _first_name(vocabulary), None, regex.delim_regex_pattern)
        return tokenizer, vocabulary
    return None, ()


def _files(tables: Tables[schema.AssociatedFile]) -> tuple[PackedFile, ...]:
    return tuple(PackedFile(file.name, file.description, file.type, file.locale) for file in tables)


def _first_name(files: Sequence[PackedFile]) -> str | None:
    return files[0].name if files else None
