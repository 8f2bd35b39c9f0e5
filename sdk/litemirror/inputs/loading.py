"""The one way in for inputs: a source is decoded, a recipe is applied, and a tensor comes out."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar

import attrs
import numpy as np

from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror.inputs.arrays import as_input_array, has_shape_and_type, holds_npy, read_array
from litemirror.inputs.files import File, is_file, suffix_of
from litemirror.inputs.placement import Placement
from litemirror.inputs.recipes import (
    ImageOptions,
    ImageRecipe,
    Recipe,
    SoundOptions,
    SoundRecipe,
    TextOptions,
    TextRecipe,
    image_layout,
    plan_image,
    plan_sound,
    plan_text,
    takes_text,
)
from litemirror.inputs.recipes.sound import SOUND_SUFFIXES
from litemirror.inputs.recipes.text_options import named_as_tokens
from litemirror.model import Model, ModelSource
from litemirror_signatures.errors import InvalidOptionError

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL import Image
    from typing_extensions import Unpack

    from litemirror.inputs.crops import Crop
    from litemirror.inputs.frames import CameraFrame
    from litemirror.inputs.vocabularies import VocabularySource

PictureSource: TypeAlias = "File | Image.Image | NDArray[Any] | CameraFrame | Crop"
InputSource: TypeAlias = "PictureSource | Sequence[PictureSource] | bytes"
Kind: TypeAlias = Literal["image", "sound", "text"]

_Options = TypeVar("_Options", bound=attrs.AttrsInstance)


class Preparation(TypedDict, total=False):
    """The keywords of ``load_input`` that steer a recipe."""

    mean: float | Sequence[float] | None
    std: float | Sequence[float] | None
    resize: str
    filter: str
    size: tuple[int, int] | None
    antialias: bool
    pad_color: int | Sequence[int]
    color: str | None
    background: int | Sequence[int] | None
    sample_rate: int | None
    waveform: bool | None
    hop: float | None
    tokenizer: str | None
    vocabulary: VocabularySource | None
    pattern: str | None
    lowercase: bool | Literal["ascii"] | None
    max_tokens: int | None
    role: str | None


@attrs.frozen(eq=False)
class PreparedInput:
    """An input's array and how it was made. ``recipe`` is None for values that went in as they are.

    ``photo_size`` is the first upright photo's width and height. ``placements`` has one for each
    picture, and maps the tensor's pixels back to it.
    """

    array: NDArray[Any]
    recipe: Recipe | None = None
    photo_size: tuple[int, int] | None = None
    placements: tuple[Placement, ...] = ()


def load_input(
    path: InputSource,
    model: ModelSource,
    index: int | str = 0,
    *,
    signature: str | None = None,
    **preparation: Unpack[Preparation],
) -> NDArray[Any]:
    """The array for input ``index`` (a position or a name).

    The source is a path, a file object, a Pillow image, a height x width x 3 array of uint8, a
    ``CameraFrame``, a ``Crop``, or a list of pictures for a batch. An array of the tensor's own
    shape and type goes in as it is.

    Keywords for pictures:
        mean, std: ``(pixel - mean) / std`` on pixels from 0 to 255; one number, or one a channel.
            They default to the metadata's. What has to be assumed gives ``AssumedInputWarning``.
        resize: "stretch" (the default), "crop" (the centre) or "pad" (centred on ``pad_color``).
        filter: "bilinear" (the default), "nearest", "box", "bicubic" or "lanczos", as in Pillow.
        antialias: False blends only the four nearest pixels, as OpenCV and Android do.
        size: (width, height) for dynamic axes, in place of the photo's own.
        pad_color: A grey level, or red, green and blue, from 0 to 255. The default is black.
        color: "bgr" for a model that takes blue first.
        background: The colour to put behind a transparent picture.

    Keywords for sounds, which may also be arrays of samples at the model's rate:
        sample_rate: The model's rate, when its metadata has none.
        waveform: True says that an input without metadata takes samples, not features.
        hop: The seconds from one window to the next in ``Task.stream``.

    Keywords for texts, where a ``str`` is the text and a ``Path`` its file. They default to the
    metadata's, or else follow from the vocabulary and the input's name:
        vocabulary: A vocab.txt or tokenizer.json, a packed file's name, or the words themselves.
        tokenizer: "regex" or "bert" (WordPiece).
        pattern: What separates words for the regex tokenizer.
        lowercase: True, False, or "ascii" for A to Z only.
        max_tokens: Where a text is cut for an input of dynamic length.
        role: Which of BERT's inputs this is: "ids", "mask" or "segment_ids".

    >>> import litemirror as lm
    >>> lm.load_input(lm.example_path("digit_7.png"), lm.example_path("digits.tflite")).shape
    (1, 8, 8, 1)
    """
    return prepare_input(path, model, index, signature=signature, **preparation).array


def prepare_input(
    path: InputSource,
    model: ModelSource,
    index: int | str = 0,
    *,
    signature: str | None = None,
    **preparation: Unpack[Preparation],
) -> PreparedInput:
    """As ``load_input``, with the recipe that was applied beside the array."""
    graph = GraphInfo(Model.load(model), signature)
    return prepare(path, graph, graph.input(index), None, preparation)


def plan(kind: Kind, graph: GraphInfo, tensor: TensorInfo, keywords: Mapping[str, Any]) -> Recipe:
    """The recipe for sources of one kind. Keywords for the other kinds are ignored."""
    _check_keywords(keywords)
    if kind == "sound":
        return plan_sound(tensor, _options(SoundOptions, keywords))
    if kind == "text":
        return plan_text(graph, tensor, _options(TextOptions, keywords))
    return plan_image(tensor, _options(ImageOptions, keywords))


def prepare(
    source: Any,
    graph: GraphInfo,
    tensor: TensorInfo,
    recipe: Recipe | None,
    keywords: Mapping[str, Any] = MappingProxyType({}),
) -> PreparedInput:
    """Apply ``recipe`` to a source.

    If it is not for that kind of source, one is planned from ``keywords``, and its assumptions
    are warned of.
    """
    if _is_text(source, graph, tensor, recipe, keywords):
        kind: Kind | None = "text"
    elif _is_samples(source, tensor, recipe, keywords):
        kind = "sound"
    else:
        kind = _kind_of(source, tensor, recipe)
    if kind is None:
        _check_keywords(keywords)
        read = read_array if is_file(source) else as_input_array
        return PreparedInput(read(source, tensor))
    if recipe is not None and recipe.kind == kind:
        return _apply(recipe, source, tensor)
    prepared = _apply(plan(kind, graph, tensor, keywords), source, tensor)
    for assumption in prepared.recipe.assumptions if prepared.recipe else ():
        assumption.warn()
    return prepared


def _apply(recipe: Recipe, source: Any, tensor: TensorInfo) -> PreparedInput:
    # Pillow and libsndfile are slow to import, so each waits for its first source.
    if isinstance(recipe, SoundRecipe):
        from litemirror.inputs.sounds import load_sound

        return PreparedInput(*load_sound(source, tensor, recipe))
    if isinstance(recipe, TextRecipe):
        from litemirror.inputs.texts import load_text

        return PreparedInput(load_text(source, tensor, recipe), recipe)
    assert isinstance(recipe, ImageRecipe)
    from litemirror.inputs.images import load_pictures

    sources = source if isinstance(source, list | tuple) else [source]
    array, recipe, placements = load_pictures(sources, tensor, recipe)
    return PreparedInput(array, recipe, placements[0].photo_size, placements)


def _is_text(
    source: Any,
    graph: GraphInfo,
    tensor: TensorInfo,
    recipe: Recipe | None,
    keywords: Mapping[str, Any],
) -> bool:
    """For an input that takes text, all but the paths of ``.npy`` and ``.bin`` files are texts."""
    if not is_file(source):
        return False
    if suffix_of(source) in (".npy", ".bin"):
        is_sentence = isinstance(source, str) and " " in source and not os.path.exists(source)
        if not is_sentence:
            return False
    if isinstance(recipe, TextRecipe) or takes_text(graph, tensor, keywords):
        return True
    return named_as_tokens(graph, tensor)


def _is_samples(
    source: Any, tensor: TensorInfo, recipe: Recipe | None, keywords: Mapping[str, Any]
) -> bool:
    """For an input that takes sound, any array but the tensor's own holds samples."""
    if not isinstance(source, np.ndarray) or has_shape_and_type(source, tensor):
        return False
    return bool(
        isinstance(recipe, SoundRecipe) or tensor.metadata.audio or keywords.get("waveform")
    )


def _kind_of(source: Any, tensor: TensorInfo, recipe: Recipe | None) -> Kind | None:
    """The kind of recipe that a source needs, or None if it holds the tensor's own values."""
    if isinstance(source, np.ndarray):
        return "image" if _holds_pixels(source, tensor) else None
    if isinstance(source, list | tuple):
        return "image" if source and _kind_of(source[0], tensor, recipe) == "image" else None
    if is_file(source):
        return _kind_of_file(source, tensor, recipe)
    from litemirror.inputs.images import is_picture

    return "image" if is_picture(source) else None


def _holds_pixels(array: NDArray[Any], tensor: TensorInfo) -> bool:
    """Whether an array is meant as a picture, and not as the tensor's own values."""
    if has_shape_and_type(array, tensor) or not image_layout(tensor):
        return False
    is_rgb = array.dtype == np.uint8 and array.shape[2:] == (3,)
    return is_rgb or (len(tensor.shape) == 4 and array.ndim in (2, 3))


def _kind_of_file(file: File, tensor: TensorInfo, recipe: Recipe | None) -> Kind | None:
    """The suffix tells. A file object without one holds a .npy array, or what the input takes."""
    suffix = suffix_of(file)
    if suffix in (".npy", ".bin"):
        return None
    if not suffix and not isinstance(file, str | os.PathLike):
        if holds_npy(file):
            return None
        takes_sound = isinstance(recipe, SoundRecipe) or not image_layout(tensor)
        return "sound" if takes_sound else "image"
    return "sound" if suffix in SOUND_SUFFIXES else "image"


def _check_keywords(keywords: Mapping[str, Any]) -> None:
    known = Preparation.__annotations__
    if unknown := keywords.keys() - known.keys():
        raise InvalidOptionError(f"unknown keyword {sorted(unknown)}; use {list(known)}")


def _options(options_type: type[_Options], keywords: Mapping[str, Any]) -> _Options:
    """The options among ``keywords``. One that is None keeps its default."""
    names = attrs.fields_dict(options_type)
    return options_type(
        **{name: keywords[name] for name in names if keywords.get(name) is not None}
    )
