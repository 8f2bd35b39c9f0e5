"""Recipes as the metadata of inputs, and a decoder as that of outputs."""

from collections.abc import Sequence

import attrs

from litemirror._mirror.graph_info import GraphInfo
from litemirror.inputs.recipe import Recipe
from litemirror.inputs.text.recipe import TextRecipe
from litemirror.inputs.text.vocabularies import MAX_WORDS
from litemirror.tasks.decoders.base import Decoder, StandardOutput
from litemirror.tasks.decoders.scores import Calibration
from litemirror.tasks.metadata.archive import Archive, text_file
from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.metadata import (
    Metadata,
    PackedFile,
    ScoreCalibration,
    TensorMetadata,
    Tokenizer,
)

_AXIS_LABELS, _VALUE_LABELS = "tensor_axis_labels", "tensor_value_labels"
_CALIBRATION = "tensor_axis_score_calibration"


def with_inputs(
    metadata: Metadata, graph: GraphInfo, recipes: Sequence[Recipe | None], archive: Archive
) -> Metadata:
    inputs, graph_tokenizer = list(metadata.inputs), metadata.tokenizer
    for tensor, recipe in zip(graph.inputs, recipes, strict=True):
        about = inputs[tensor.position]
        text = TextRecipe.first_of(recipe)  # Its vocabulary is a file of the whole model.
        if text and text.tokenizer == "regex":
            file = _vocabulary(text, about.tokenizer, archive)
            tokenizer = Tokenizer("regex", file.name, delimiter_pattern=text.pattern)
            name = about.name or "text"
            about = attrs.evolve(about, name=name, tokenizer=tokenizer, files=(file,))
            graph_tokenizer = None
        elif text and text.tokenizer == "bert":
            # One tokenizer serves three inputs, which the libraries tell apart by name.
            about = attrs.evolve(about, name=text.role, tokenizer=None, files=())
            if text.role == "ids":
                file = _vocabulary(text, metadata.tokenizer, archive)
                graph_tokenizer = Tokenizer("bert", file.name)
        elif recipe:
            about = recipe.standard_metadata(about)
        inputs[tensor.position] = about
    return attrs.evolve(metadata, inputs=tuple(inputs), tokenizer=graph_tokenizer)


def _vocabulary(recipe: TextRecipe, old: Tokenizer | None, archive: Archive) -> PackedFile:
    if recipe.vocabulary_file:
        return archive.listed[recipe.vocabulary_file]
    if recipe.tokenizer == "bert":
        lines = _words_by_id(recipe)
    else:
        lines = [f"{word} {number}" for word, number in recipe.vocabulary.items()]
    replacing = old.vocabulary_file if old else None
    return archive.add("vocab.txt", "vocabulary", text_file(lines), replacing)


def _words_by_id(recipe: TextRecipe) -> list[str]:
    """A word's line is its id, so the ids that no word has get words that no text gives."""
    words = {number: word for word, number in recipe.vocabulary.items()}
    if max(words) >= MAX_WORDS:
        raise InvalidOptionError(
            f"the vocabulary has the id {max(words)}, and a packed one at most {MAX_WORDS} lines",
            arguments=("vocabulary",),
        )
    return [words.get(number, f"[unused_{number}]") for number in range(max(words) + 1)]


def with_outputs(
    metadata: Metadata, graph: GraphInfo, decoder: Decoder, archive: Archive
) -> Metadata:
    outputs = list(metadata.outputs)
    for place, standard in decoder.standard_outputs(graph.outputs).items():
        # A decoder counts the outputs of its signature, and metadata those of the graph.
        position = graph.outputs[place].position
        outputs[position] = _described(outputs[position], standard, archive)
    for position, output in enumerate(outputs):  # MediaPipe crashes on one without a name.
        outputs[position] = attrs.evolve(output, name=output.name or f"output_{position}")
    groups = decoder.standard_groups or metadata.output_groups
    return attrs.evolve(metadata, outputs=tuple(outputs), output_groups=groups)


def _described(old: TensorMetadata, standard: StandardOutput, archive: Archive) -> TensorMetadata:
    fields = {"name": old.name or standard.name, **standard.fields}
    about = attrs.evolve(old, **fields)
    if standard.labels is not None:
        type = _VALUE_LABELS if standard.holds_indices else _AXIS_LABELS
        about = _with_labels(about, standard.labels, type, archive)
    if standard.scoring:
        about = _with_scoring(about, *standard.scoring, archive)
    return about


def _with_labels(
    old: TensorMetadata, labels: Sequence[str], type: str, archive: Archive
) -> TensorMetadata:
    """Labels that are the model's own keep their file, and with it their translations."""
    label_files = [file for file in old.files if file.type in (_AXIS_LABELS, _VALUE_LABELS)]
    are_packed = label_files and all(file.name in archive.contents for file in label_files)
    if are_packed and label_files[0].type == type and old.labels == tuple(labels):
        return old
    files = [file for file in old.files if file not in label_files]
    if labels:
        replacing = label_files[0].name if label_files else None
        files.append(archive.add("labels.txt", type, text_file(labels), replacing))
    return attrs.evolve(old, files=tuple(files))


def _with_scoring(
    old: TensorMetadata, calibration: Calibration | None, threshold: float | None, archive: Archive
) -> TensorMetadata:
    files = [file for file in old.files if file.type != _CALIBRATION]
    declared = None
    if calibration:
        # To the libraries, a line break at the end would be one more class.
        rows = "\n".join(",".join(map(str, row)) for row in calibration.rows)
        replacing = old.score_calibration.file if old.score_calibration else None
        file = archive.add("score_calibration.csv", _CALIBRATION, rows.encode(), replacing)
        files.append(file)
        declared = ScoreCalibration(
            calibration.transformation, calibration.default_score, file.name
        )
    return attrs.evolve(
        old, files=tuple(files), score_calibration=declared, score_threshold=threshold
    )
