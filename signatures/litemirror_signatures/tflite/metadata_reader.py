"""The reader of the ``TFLITE_METADATA`` buffer, schema 1.5. Numbers are the schema's slots."""

from __future__ import annotations

from collections.abc import Sequence

from litemirror_signatures.errors import ModelLoadError
from litemirror_signatures.flatbuffer import Table, Tables
from litemirror_signatures.metadata import (
    AudioProperties,
    BoundingBoxProperties,
    ImageProperties,
    Metadata,
    PackedFile,
    TensorMetadata,
    Tokenizer,
)

_FILE_TYPES = (
    "unknown",
    "descriptions",
    "tensor_axis_labels",
    "tensor_value_labels",
    "tensor_axis_score_calibration",
    "vocabulary",
    "scann_index_file",
)
_IMAGE, _BOUNDING_BOX, _AUDIO = 2, 3, 4
_NORMALIZATION, _BERT, _SENTENCEPIECE, _REGEX = 1, 4, 5, 6


def read_metadata(data: memoryview, content: bytes, inputs: int, outputs: int) -> Metadata:
    """The metadata in ``data``, with an entry for each of the model's inputs and outputs."""
    if bytes(data[4:8]) != b"M001":
        raise ModelLoadError("the model's metadata is damaged: it lacks the identifier M001")
    root = Table.root(data)
    files = _files(root.tables(6))
    sides: list[list[TensorMetadata]] = [[], []]
    tokenizer = None
    if root.tables(3):
        graph = root.tables(3)[0]
        sides = [[_tensor(table, content) for table in graph.tables(slot)] for slot in (2, 3)]
        tokenizer, vocabularies = _tokenizer(_units(graph.tables(5)))
        files += _files(graph.tables(4)) + vocabularies
    files += tuple(file for side in sides for tensor in side for file in tensor.files)
    return Metadata(
        name=root.string(0),
        description=root.string(1),
        version=root.string(2),
        author=root.string(4),
        license=root.string(5),
        inputs=tuple(sides[0] + [TensorMetadata()] * inputs)[:inputs],
        outputs=tuple(sides[1] + [TensorMetadata()] * outputs)[:outputs],
        tokenizer=tokenizer,
        files=tuple(dict.fromkeys(files)),
        model_content=content,
    )


def _tensor(table: Table, content: bytes) -> TensorMetadata:
    holder = table.table(3)
    properties = {holder.scalar(0, "u1"): holder.table(1)} if holder else {}
    units = _units(table.tables(4))
    tokenizer, vocabularies = _tokenizer(units)
    image, audio, box = (properties.get(tag) for tag in (_IMAGE, _AUDIO, _BOUNDING_BOX))
    mean = std = None
    if normalization := units.get(_NORMALIZATION):
        mean, std = (tuple(normalization.numbers(slot, "f4").tolist()) or None for slot in (0, 1))
    return TensorMetadata(
        name=table.string(0),
        description=table.string(1),
        dimension_names=tuple(table.strings(2)),
        image=_image(image) if image else None,
        audio=AudioProperties(audio.scalar(0, "u4"), audio.scalar(1, "u4")) if audio else None,
        bounding_box=_bounding_box(box) if box else None,
        mean=mean,
        std=std,
        tokenizer=tokenizer,
        files=_files(table.tables(6)) + vocabularies,
        model_content=content,
    )


def _image(table: Table) -> ImageProperties:
    size = table.table(1)
    return ImageProperties(
        _choice(table, 0, ("unknown", "rgb", "grayscale")),
        (size.scalar(0, "u4"), size.scalar(1, "u4")) if size else None,
    )


def _bounding_box(table: Table) -> BoundingBoxProperties:
    return BoundingBoxProperties(
        tuple(table.numbers(0, "u4").tolist()) or (0, 1, 2, 3),
        _choice(table, 1, ("unknown", "boundaries", "upper_left", "center")),
        _choice(table, 2, ("ratio", "pixel")),
    )


def _units(units: Tables) -> dict[int, Table | None]:
    return {unit.scalar(0, "u1"): unit.table(1) for unit in units}


def _tokenizer(units: dict[int, Table | None]) -> tuple[Tokenizer | None, tuple[PackedFile, ...]]:
    """The tokenizer among the process units, and the files that it refers to."""
    if options := units.get(_BERT):
        vocabulary = _files(options.tables(0))
        return Tokenizer("bert", _first_name(vocabulary)), vocabulary
    if options := units.get(_SENTENCEPIECE):
        model, vocabulary = _files(options.tables(0)), _files(options.tables(1))
        tokenizer = Tokenizer("sentencepiece", _first_name(vocabulary), _first_name(model))
        return tokenizer, model + vocabulary
    if options := units.get(_REGEX):
        vocabulary = _files(options.tables(1))
        return Tokenizer("regex", _first_name(vocabulary), None, options.string(0)), vocabulary
    return None, ()


def _files(tables: Tables) -> tuple[PackedFile, ...]:
    return tuple(
        PackedFile(file.string(0), file.string(1), _choice(file, 2, _FILE_TYPES), file.string(3))
        for file in tables
    )


def _first_name(files: Sequence[PackedFile]) -> str | None:
    return files[0].name if files else None


def _choice(table: Table, slot: int, names: Sequence[str]) -> str:
    code = table.scalar(slot, "u1")
    return names[code] if code < len(names) else "unknown"
