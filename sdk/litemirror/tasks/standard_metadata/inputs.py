"""Recipes as the metadata of inputs."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from litemirror._core.graph_info import GraphInfo
from litemirror.inputs.recipes import ImageRecipe, Recipe, SoundRecipe, TextRecipe
from litemirror.inputs.vocabularies import MAX_WORDS
from litemirror.tasks.standard_metadata.archive import Archive, text_file
from litemirror_signatures.errors import InvalidOptionError
from litemirror_signatures.metadata import (
    AudioProperties,
    ImageProperties,
    Metadata,
    PackedFile,
    Statistics,
    TensorMetadata,
    Tokenizer,
)


def with_inputs(
    metadata: Metadata, graph: GraphInfo, recipes: Sequence[Recipe | None], archive: Archive
) -> Metadata:
    inputs, graph_tokenizer = list(metadata.inputs), metadata.tokenizer
    for tensor, recipe in zip(graph.inputs, recipes, strict=True):
        about = inputs[tensor.position]
        match recipe:
            case ImageRecipe():
                about = _image(about, recipe)
            case SoundRecipe():
                audio = AudioProperties(recipe.sample_rate or 0, recipe.channels)
                about = attrs.evolve(about, name=about.name or "audio", image=None, audio=audio)
            case TextRecipe(tokenizer="regex"):
                file = _vocabulary(recipe, about.tokenizer, archive)
                tokenizer = Tokenizer("regex", file.name, delimiter_pattern=recipe.pattern)
                name = about.name or "text"
                about = attrs.evolve(about, name=name, tokenizer=tokenizer, files=(file,))
                graph_tokenizer = None
            case TextRecipe(tokenizer="bert"):
                # One tokenizer serves three inputs, which the libraries tell apart by name.
                about = attrs.evolve(about, name=recipe.role, tokenizer=None, files=())
                if recipe.role == "ids":
                    file = _vocabulary(recipe, metadata.tokenizer, archive)
                    graph_tokenizer = Tokenizer("bert", file.name)
        inputs[tensor.position] = about
    return attrs.evolve(metadata, inputs=tuple(inputs), tokenizer=graph_tokenizer)


def _image(old: TensorMetadata, recipe: ImageRecipe) -> TensorMetadata:
    size = (recipe.width, recipe.height) if recipe.width and recipe.height else None
    color_space = recipe.color if recipe.color in ("rgb", "grayscale") else "unknown"
    about = attrs.evolve(
        old,
        name=old.name or "image",
        image=ImageProperties(color_space, size),
        audio=None,
        statistics=_value_range(recipe),
    )
    if not (recipe.mean and recipe.std):
        return about
    mean, std = np.broadcast_arrays(recipe.mean, recipe.std)  # The libraries want equally many.
    return attrs.evolve(about, mean=tuple(mean.tolist()), std=tuple(std.tolist()))


def _value_range(recipe: ImageRecipe) -> Statistics:
    """What the tensor holds for black and for white."""
    pixels = np.array([[0.0], [255.0]])
    values = (pixels - np.array(recipe.mean or 0)) / np.array(recipe.std or 1)
    if recipe.quantization_parameters and recipe.quantization_parameters.axis is None:
        values = recipe.quantization_parameters.quantize(values, recipe.data_type)
    return Statistics(tuple(values.min(axis=0).tolist()), tuple(values.max(axis=0).tolist()))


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
