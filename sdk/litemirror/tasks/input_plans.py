"""Which kind of source each input of a task takes, and its recipe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror._core.reports import format_numbers
from litemirror.inputs.loading import Kind, plan
from litemirror.inputs.recipes import (
    ImageOptions,
    ImageRecipe,
    Recipe,
    SoundOptions,
    TextOptions,
    image_layout,
    share_text_keywords,
    takes_text,
)
from litemirror.tasks.decoders.base import Family
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError, InvalidShapeError, LiteMirrorError

Keywords = Mapping[str, Any]

_OPTIONS: dict[Kind, type] = {"image": ImageOptions, "sound": SoundOptions, "text": TextOptions}
_PIXEL_TYPES = (DataType.UINT8, DataType.INT8, DataType.INT32)
_LEAST_GREY_SIDE = 16
"""A narrower plane of one channel holds a sound's features, such as 49 x 10."""
_LEAST_SAMPLES = 7800
"""About half a second at 16 kHz. A shorter row of floats is more often a list of features."""


def input_keywords(graph: GraphInfo, given: Sequence[Keywords]) -> Sequence[Keywords]:
    """A task file's keywords for every input, of which it may leave the last ones out."""
    if len(given) > len(graph.inputs):
        raise InvalidOptionError(
            f"the task has {len(given)} inputs, and the model has {len(graph.inputs)}"
        )
    return share_text_keywords(graph, [*given, *[{}] * (len(graph.inputs) - len(given))])


def plan_input(
    graph: GraphInfo, tensor: TensorInfo, own: Keywords, shared: Keywords
) -> Recipe | None:
    """The recipe for an input, or None if it takes plain values.

    ``own`` keywords are for this input. The ``shared`` ones are for any that can use them.
    """
    kinds = _kinds_of(own)
    if len(kinds) > 1:
        raise InvalidOptionError(f"the keys of {tensor.label} mix {' and '.join(kinds)} settings")
    keywords = _merged(own, shared)
    if kinds:
        return plan(kinds[0], graph, tensor, keywords)
    for kind in (*_likely_kinds(graph, tensor), *_kinds_of(shared)):
        try:
            return plan(kind, graph, tensor, keywords)
        except InvalidShapeError:
            if kind == "image" and keywords.get("size") and image_layout(tensor):
                raise
        except LiteMirrorError:
            # A tokenizer that we cannot follow leaves arrays working, and is refused with a text.
            if kind != "text" or kind in _kinds_of(shared):
                raise
    return None


def with_family(
    graph: GraphInfo, tensor: TensorInfo, own: Keywords, shared: Keywords, family: Family
) -> Recipe:
    """An image's recipe, with its maker's preparation where user and metadata are silent."""
    given, usual = _merged(own, shared), dict(family.preparation)
    if given.get("filter", "bilinear") != "bilinear":
        usual.pop("antialias", None)
    takes_pixels = tensor.data_type is DataType.UINT8 or not (
        tensor.data_type.is_float or tensor.spec.quantization_parameters
    )
    is_stated = given.keys() & {"mean", "std"} or tensor.metadata.mean or tensor.metadata.std
    if takes_pixels or is_stated:
        del usual["mean"], usual["std"]
    recipe = plan("image", graph, tensor, usual | given)
    assert isinstance(recipe, ImageRecipe)
    if "mean" not in usual:
        return recipe
    if family.is_declared:
        return attrs.evolve(recipe, normalization_source="metadata")
    guess = Assumption(
        f"the model does not say how {tensor.label} is normalized; assumed mean "
        f"{format_numbers([usual['mean']])} and std {format_numbers([usual['std']])}, as for "
        f"{family.name}. Set mean and std to those of its training.",
        ("mean", "std"),
    )
    return attrs.evolve(recipe, normalization_source="assumed", assumptions=(guess,))


def _merged(own: Keywords, shared: Keywords) -> dict[str, Any]:
    return {
        key: value for part in (own, shared) for key, value in part.items() if value is not None
    }


def _kinds_of(keywords: Keywords) -> list[Kind]:
    keys = {key for key, value in keywords.items() if value is not None}
    return [kind for kind, options in _OPTIONS.items() if keys & attrs.fields_dict(options).keys()]


def _likely_kinds(graph: GraphInfo, tensor: TensorInfo) -> tuple[Kind, ...]:
    if takes_text(graph, tensor, {}):
        return ("text",)
    if tensor.metadata.audio or _looks_like_waveform(tensor):
        return ("sound",)
    return ("image",) if tensor.metadata.image or _looks_like_image(tensor) else ()


def _looks_like_waveform(tensor: TensorInfo) -> bool:
    is_plain = tensor.data_type in (DataType.FLOAT32, DataType.INT16)
    long_axes = [size for size in tensor.shape if size > 2]
    return is_plain and len(long_axes) == 1 and long_axes[0] >= _LEAST_SAMPLES


def _looks_like_image(tensor: TensorInfo) -> bool:
    layout = image_layout(tensor)
    if not layout or not (tensor.data_type.is_float or tensor.data_type in _PIXEL_TYPES):
        return False
    axes = dict(zip(layout, tensor.shape, strict=True))
    height, width = axes["H"], axes["W"]
    if 1 in (height, width):
        return False
    if axes.get("C", 1) > 1:
        return "N" in axes or min(height, width) >= _LEAST_GREY_SIDE
    is_wide_enough = all(side < 0 or side >= _LEAST_GREY_SIDE for side in (height, width))
    if "C" in axes:
        return height == width or is_wide_enough
    return height == width >= _LEAST_GREY_SIDE
