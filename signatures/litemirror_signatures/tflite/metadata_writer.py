"""The writer of the ``TFLITE_METADATA`` buffer: ``metadata_reader`` the other way round."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from litemirror_signatures.flatbuffer_writer import Draft, serialize
from litemirror_signatures.metadata import (
    Metadata,
    PackedFile,
    TensorGroup,
    TensorMetadata,
    Tokenizer,
)
from litemirror_signatures.tflite import metadata_schema as schema


def serialize_metadata(metadata: Metadata) -> bytes:
    """The buffer's bytes. The files that no tensor or tokenizer refers to become the model's."""
    tensors = metadata.inputs + metadata.outputs
    referred = {file.name for tensor in tensors for file in tensor.files}
    referred |= _tokenizer_files(metadata.tokenizer)
    graph = Draft(
        schema.SubGraphMetadata,
        input_tensor_metadata=[_tensor(tensor) for tensor in metadata.inputs],
        output_tensor_metadata=[_tensor(tensor) for tensor in metadata.outputs],
        input_process_units=_units(list(_tokenizer(metadata.tokenizer, metadata.files))),
        input_tensor_groups=_groups(metadata.input_groups),
        output_tensor_groups=_groups(metadata.output_groups),
        custom_metadata=[
            Draft(schema.CustomMetadata, name=name, data=data)
            for name, data in metadata.custom.items()
        ]
        or None,
    )
    root = Draft(
        schema.ModelMetadata,
        name=metadata.name or None,
        description=metadata.description or None,
        version=metadata.version or None,
        author=metadata.author or None,
        license=metadata.license or None,
        subgraph_metadata=[graph],
        associated_files=_files([file for file in metadata.files if file.name not in referred]),
        min_parser_version=_min_parser_version(metadata),
    )
    return serialize(root, schema.IDENTIFIER)


def _min_parser_version(metadata: Metadata) -> str:
    """The first version of the schema that has all which is written."""
    tensors = metadata.inputs + metadata.outputs
    tokenizers = {tensor.tokenizer.kind for tensor in tensors if tensor.tokenizer}
    file_types = {file.type for file in metadata.files}
    additions = {
        "1.5.0": bool(metadata.custom),
        "1.4.0": "scann_index_file" in file_types,
        "1.3.0": any(tensor.audio for tensor in tensors),
        "1.2.1": "regex" in tokenizers,
        "1.2.0": bool(metadata.input_groups or metadata.output_groups),
        "1.1.0": bool(tokenizers or metadata.tokenizer),
        "1.0.1": "vocabulary" in file_types,
    }
    return next((version for version, is_used in additions.items() if is_used), "1.0.0")


def _groups(groups: Sequence[TensorGroup]) -> list[Draft] | None:
    drafts = [
        Draft(schema.TensorGroup, name=group.name, tensor_names=group.tensor_names)
        for group in groups
    ]
    return drafts or None


def _tensor(tensor: TensorMetadata) -> Draft:
    of_tokenizer = _tokenizer_files(tensor.tokenizer)
    statistics = tensor.statistics
    return Draft(
        schema.TensorMetadata,
        name=tensor.name or None,
        description=tensor.description or None,
        dimension_names=tensor.dimension_names or None,
        content=_content(tensor),
        process_units=_units([*_processing(tensor), *_tokenizer(tensor.tokenizer, tensor.files)]),
        stats=statistics and Draft(schema.Stats, min=statistics.min, max=statistics.max),
        associated_files=_files([file for file in tensor.files if file.name not in of_tokenizer]),
    )


def _content(tensor: TensorMetadata) -> Draft:
    axes = None
    if tensor.content_range:
        first, last = tensor.content_range
        axes = Draft(schema.ValueRange, min=first, max=last)
    return Draft(schema.Content, content_properties=_properties(tensor), range=axes)


def _properties(tensor: TensorMetadata) -> Draft:
    if image := tensor.image:
        size = None
        if image.default_size:
            width, height = image.default_size
            size = Draft(schema.ImageSize, width=width, height=height)
        return Draft(schema.ImageProperties, color_space=image.color_space, default_size=size)
    if audio := tensor.audio:
        return Draft(schema.AudioProperties, sample_rate=audio.sample_rate, channels=audio.channels)
    if box := tensor.bounding_box:
        return Draft(
            schema.BoundingBoxProperties,
            index=box.index,
            type=box.type,
            coordinate_type=box.coordinate_type,
        )
    return Draft(schema.FeatureProperties)


def _processing(tensor: TensorMetadata) -> Iterator[Draft]:
    if tensor.mean or tensor.std:
        yield Draft(schema.NormalizationOptions, mean=tensor.mean, std=tensor.std)
    if calibration := tensor.score_calibration:
        yield Draft(
            schema.ScoreCalibrationOptions,
            score_transformation=calibration.transformation,
            default_score=calibration.default_score,
        )
    if tensor.score_threshold is not None:
        yield Draft(schema.ScoreThresholdingOptions, global_score_threshold=tensor.score_threshold)


def _tokenizer(tokenizer: Tokenizer | None, files: Sequence[PackedFile]) -> Iterator[Draft]:
    if tokenizer is None:
        return
    vocabulary = _files([file for file in files if file.name == tokenizer.vocabulary_file])
    if tokenizer.kind == "bert":
        yield Draft(schema.BertTokenizerOptions, vocab_file=vocabulary)
    elif tokenizer.kind == "regex":
        pattern = tokenizer.delimiter_pattern
        yield Draft(
            schema.RegexTokenizerOptions, delim_regex_pattern=pattern, vocab_file=vocabulary
        )
    else:
        model = _files([file for file in files if file.name == tokenizer.model_file])
        yield Draft(
            schema.SentencePieceTokenizerOptions, sentencepiece_model=model, vocab_file=vocabulary
        )


def _tokenizer_files(tokenizer: Tokenizer | None) -> set[str]:
    names = (tokenizer.vocabulary_file, tokenizer.model_file) if tokenizer else ()
    return {name for name in names if name is not None}


def _units(options: Sequence[Draft]) -> list[Draft] | None:
    return [Draft(schema.ProcessUnit, options=each) for each in options] or None


def _files(files: Sequence[PackedFile]) -> list[Draft] | None:
    drafts = [
        Draft(
            schema.AssociatedFile,
            name=file.name,
            description=file.description or None,
            type=file.type,
            locale=file.locale or None,
        )
        for file in files
    ]
    return drafts or None
