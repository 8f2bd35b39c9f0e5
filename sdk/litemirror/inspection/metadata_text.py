"""TFLite metadata as rows of a title and a text, for ``describe``."""

from collections.abc import Iterator, Mapping

from litemirror._common.reports import format_numbers, json_fields
from litemirror_signatures.metadata import Metadata, TensorMetadata

Row = tuple[str, str]


def metadata_rows(
    metadata: Metadata, label_counts: Mapping[int, Mapping[str, int]]
) -> Iterator[Row]:
    """``label_counts`` are by output position and locale."""
    for field in "name", "description", "version", "author", "license":
        if text := getattr(metadata, field):
            yield field, one_line(text)
    for position, tensor in enumerate(metadata.inputs):
        yield from _tensor_rows(f"input {position}", tensor, {})
    for position, tensor in enumerate(metadata.outputs):
        yield from _tensor_rows(f"output {position}", tensor, label_counts.get(position, {}))
    for group in metadata.input_groups + metadata.output_groups:
        yield "group", f"{group.name}: {', '.join(group.tensor_names)}"
    if metadata.tokenizer:
        yield "tokenizer", fields_in_words(metadata.tokenizer)


def one_line(text: str) -> str:
    return " ".join(text.split())


def fields_in_words(value: object) -> str:
    """The fields of an attrs value that are set, such as "sample rate 16000, channels 1"."""
    fields = json_fields(value)
    return ", ".join(f"{name.replace('_', ' ')} {field}" for name, field in fields.items() if field)


def _tensor_rows(
    title: str, tensor: TensorMetadata, label_counts: Mapping[str, int]
) -> Iterator[Row]:
    purpose = ": ".join(filter(None, (tensor.name, one_line(tensor.description))))
    facts = "; ".join(_facts(tensor, label_counts))
    texts = filter(None, (purpose, facts))
    yield from zip((title, ""), texts, strict=False)


def _facts(tensor: TensorMetadata, label_counts: Mapping[str, int]) -> Iterator[str]:
    for field in "image", "audio", "bounding_box", "tokenizer", "score_calibration":
        if value := getattr(tensor, field):
            yield f"{field.replace('_', ' ')} ({fields_in_words(value)})"
    if tensor.mean:
        yield f"mean {format_numbers(tensor.mean)}"
    if tensor.std:
        yield f"std {format_numbers(tensor.std)}"
    if tensor.score_threshold is not None:
        yield f"score threshold {format_numbers([tensor.score_threshold])}"
    for locale, count in label_counts.items():
        yield f"{count} labels ({locale})" if locale else f"{count} labels"
