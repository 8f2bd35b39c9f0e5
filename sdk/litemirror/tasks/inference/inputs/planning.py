"""Which kind of recipe an input takes, by its settings, by its tensor, or by a source for it."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._common.settings import checked_settings, settings_of
from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror.inputs.arrays import LOUDEST_SAMPLE, has_shape_and_type, holds_npy
from litemirror.inputs.files.sources import (
    ARRAY_SUFFIXES,
    SOUND_SUFFIXES,
    VIDEO_SUFFIXES,
    File,
    is_file,
    suffix_of,
)
from litemirror.inputs.image.opening import is_picture
from litemirror.inputs.kinds import RECIPES, ImageRecipe, Recipe, SoundRecipe, TextRecipe
from litemirror.inputs.layouts import image_layout
from litemirror.tasks.inference.draft import Draft, Preprocessing
from litemirror.tasks.inference.inputs.audio import looks_like_waveform, plan_sound
from litemirror.tasks.inference.inputs.image import looks_like_image, plan_image
from litemirror.tasks.inference.inputs.ranges import range_evidence
from litemirror.tasks.inference.inputs.text import named_as_tokens, plan_text, takes_text
from litemirror.tasks.task_file import layered
from litemirror_signatures.errors import InvalidOptionError, InvalidShapeError, LiteMirrorError

Keywords = Mapping[str, Any]
Kind = type[Recipe]


def plan(
    kind: Kind,
    graph: GraphInfo,
    tensor: TensorInfo,
    keywords: Keywords,
    usual: Preprocessing | None = None,
) -> tuple[Recipe, Draft]:
    """A recipe of one kind, and the draft that it was settled in. Other keywords are ignored."""
    given = {key: keywords[key] for key in settings_of(kind) if keywords.get(key) is not None}
    draft = Draft(checked_settings(kind, given, "an input"))
    if kind is SoundRecipe:
        return plan_sound(tensor, draft), draft
    if kind is TextRecipe:
        return plan_text(graph, tensor, draft), draft
    is_open = given.keys().isdisjoint(("mean", "std", "normalization")) and not tensor.metadata.std
    evidence = range_evidence(graph, tensor) if is_open else None
    return plan_image(tensor, draft, usual, evidence), draft


def plan_likeliest(
    graph: GraphInfo, tensor: TensorInfo, own: Keywords, shared: Keywords
) -> tuple[Recipe | None, Draft]:
    """As ``plan``, for the kind that suits the input. There is no recipe for plain values.

    ``own`` keywords are for this input. The ``shared`` ones are for any that can use them.
    """
    kinds, keywords = _kinds_of(own), layered(own, shared)
    if shared.get("features") is not None and tensor is graph.inputs[0]:
        kinds = [SoundRecipe]  # Its shape may look like an image's.
    if len(kinds) > 1:
        names = " and ".join(kind.kind for kind in kinds)
        raise InvalidOptionError(f"the keys of {tensor.label} mix {names} settings")
    if kinds:
        return plan(kinds[0], graph, tensor, keywords)
    for kind in (*_likely_kinds(graph, tensor), *_kinds_of(shared)):
        try:
            return plan(kind, graph, tensor, keywords)
        except InvalidShapeError:
            if kind is ImageRecipe and "size" in keywords and image_layout(tensor):
                raise
        except LiteMirrorError:
            # A tokenizer that we cannot follow leaves arrays working, and is refused with a text.
            if kind is not TextRecipe or kind in _kinds_of(shared):
                raise
    return None, Draft({})


def expected_kind(graph: GraphInfo, tensor: TensorInfo, keywords: Keywords) -> Kind | None:
    """Text or sound, if the keywords or the model say so. Those change how a source is taken."""
    if takes_text(graph, tensor, keywords) or named_as_tokens(graph, tensor):
        return TextRecipe
    is_sound = tensor.metadata.audio or keywords.get("waveform") or keywords.get("sample_rate")
    return SoundRecipe if is_sound or keywords.get("features") is not None else None


def kind_of_source(source: Any, tensor: TensorInfo, expected: Kind | None) -> Kind | None:
    """The kind of recipe that a source needs, or None if it holds the tensor's own values."""
    if isinstance(source, np.ndarray):
        return _kind_of_array(source, tensor, expected)
    if isinstance(source, list | tuple):
        is_batch = source and kind_of_source(source[0], tensor, expected) is ImageRecipe
        return ImageRecipe if is_batch else None
    if is_file(source):
        return _kind_of_file(source, tensor, expected)
    return ImageRecipe if is_picture(source) else None


def _kinds_of(keywords: Keywords) -> list[Kind]:
    keys = {key for key, value in keywords.items() if value is not None}
    return [kind for kind in RECIPES if keys & settings_of(kind).keys()]


def _likely_kinds(graph: GraphInfo, tensor: TensorInfo) -> tuple[Kind, ...]:
    if takes_text(graph, tensor, {}):
        return (TextRecipe,)
    if tensor.metadata.audio or looks_like_waveform(tensor):
        return (SoundRecipe,)
    return (ImageRecipe,) if tensor.metadata.image or looks_like_image(tensor) else ()


def _kind_of_array(array: NDArray[Any], tensor: TensorInfo, expected: Kind | None) -> Kind | None:
    if has_shape_and_type(array, tensor):
        is_samples = expected is SoundRecipe and array.dtype.kind == "f" and array.ndim < 3
        is_too_loud = is_samples and np.abs(array).max(initial=0) > LOUDEST_SAMPLE
        return SoundRecipe if is_too_loud else None  # The recipe refuses it, and says why.
    if expected is SoundRecipe:
        return SoundRecipe
    is_rgb = array.dtype == np.uint8 and array.shape[2:] == (3,)
    holds_pixels = is_rgb or (len(tensor.shape) == 4 and array.ndim in (2, 3))
    return ImageRecipe if holds_pixels and image_layout(tensor) else None


def _kind_of_file(file: File, tensor: TensorInfo, expected: Kind | None) -> Kind | None:
    """The suffix tells. A file without one holds a .npy array, or what the input takes."""
    suffix = suffix_of(file)
    if suffix in ARRAY_SUFFIXES:
        is_sentence = isinstance(file, str) and " " in file and not os.path.exists(file)
        return TextRecipe if is_sentence and expected is TextRecipe else None
    if expected is TextRecipe:
        return TextRecipe
    is_sound = suffix in SOUND_SUFFIXES or (suffix in VIDEO_SUFFIXES and expected is SoundRecipe)
    if is_sound or (suffix and expected and not image_layout(tensor)):
        return SoundRecipe
    is_text = isinstance(file, str) and (" " in file or not suffix) and not os.path.exists(file)
    if is_text and not expected and len(tensor.shape) <= 2 and not image_layout(tensor):
        return TextRecipe  # Which asks for a vocabulary.
    if suffix:
        return ImageRecipe
    if isinstance(file, str | os.PathLike):
        return expected or ImageRecipe
    if holds_npy(file):
        return None
    return expected or (ImageRecipe if image_layout(tensor) else SoundRecipe)
