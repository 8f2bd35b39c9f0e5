"""An image input's recipe: from the given settings, the model's file, its family, or a guess."""

from collections.abc import Iterable
from typing import Any, TypeGuard

from litemirror._mirror.graph_info import TensorInfo
from litemirror.inputs.image.pictures import check_size
from litemirror.inputs.kinds import ImageRecipe
from litemirror.inputs.layouts import COLORS, image_layout, picture_size
from litemirror.tasks.inference.draft import Draft, Preprocessing
from litemirror.tasks.inference.guesses import preprocessing_guess
from litemirror.tasks.inference.inputs.normalization import (
    expand_normalization,
    settle_normalization,
)
from litemirror.tasks.spec import Origin
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidOptionError, InvalidShapeError

_PIXEL_TYPES = (DataType.UINT8, DataType.INT8, DataType.INT32)
_DERIVED = ("size", "normalization")
_MIN_GREY_SIDE = 16
"""A narrower plane of one channel holds the audio's features, such as 49 x 10."""


def looks_like_image(tensor: TensorInfo) -> bool:
    layout = image_layout(tensor)
    if not layout or not (tensor.data_type.is_float or tensor.data_type in _PIXEL_TYPES):
        return False
    axes = dict(zip(layout, tensor.shape, strict=True))
    height, width = axes["H"], axes["W"]
    if 1 in (height, width):
        return False
    if axes.get("C", 1) > 1:
        return "N" in axes or min(height, width) >= _MIN_GREY_SIDE
    is_wide_enough = all(side < 0 or side >= _MIN_GREY_SIDE for side in (height, width))
    if "C" in axes:
        return height == width or is_wide_enough
    return height == width >= _MIN_GREY_SIDE


def plan_image(
    tensor: TensorInfo, draft: Draft, usual: Preprocessing | None, evidence: Preprocessing | None
) -> ImageRecipe:
    """``usual`` is from the model's family or a file, and ``evidence`` from its first layers."""
    layout = image_layout(tensor)
    if not layout:
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, which is not one image; give it a .npy "
            "or .bin file"
        )
    channels = tensor.shape[layout.index("C")] if "C" in layout else 1
    if channels < 0:
        channels = 3
    expand_normalization(draft)
    if "crop_fraction" in draft.given:
        draft.settle("resize", "crop", Origin.USER)
    if usual:
        _settle_resizing(draft, usual, channels)
    width, height = _size(tensor, layout, draft.values.get("size"))
    draft.declare("size", (width, height))
    _settle_color(tensor, channels, draft)
    ranged = _surest(usual, evidence)
    source = settle_normalization(tensor, channels, draft, ranged)
    if guessed := _guessed(tensor, layout, draft, source):
        reasons = [found.reason for found in (usual, ranged) if _is_used(found, draft, guessed)]
        draft.guesses.append(preprocessing_guess(tensor.label, guessed, reasons))
    is_normalized = draft.values.get("mean") is not None
    return ImageRecipe(
        **{key: value for key, value in draft.values.items() if key not in _DERIVED},
        width=width,
        height=height,
        layout=layout,
        normalization_source=source,
        data_type=tensor.data_type,
        quantization_parameters=tensor.spec.quantization_parameters if is_normalized else None,
        assumptions=tuple(draft.guesses),
    )


def _surest(usual: Preprocessing | None, evidence: Preprocessing | None) -> Preprocessing | None:
    """For the range of values, the graph itself counts for more than its family."""
    usual = usual if usual and "std" in usual.settings else None
    return usual if usual and usual.origin is not Origin.FAMILY else evidence or usual


def _guessed(tensor: TensorInfo, layout: str, draft: Draft, source: str) -> dict[str, Any]:
    """The settings that nobody has stated.

    Metadata means RGB, and the stretching of the libraries that read it. A graph that takes any
    size and needs no guess of its range does its own preparing.
    """
    is_described = tensor.metadata.image or tensor.metadata.mean or source == "metadata"
    takes_any_size = -1 in picture_size(tensor.shape, layout)
    is_assumed = source == "assumed" or Origin.BESIDE in draft.origins.values()
    if not is_assumed and (is_described or takes_any_size):
        return {}
    keys = ["mean", "std"] if source == "assumed" else []
    if not is_described and draft.values["color"] in ("rgb", "bgr"):
        keys.append("color")
    if all(draft.values["size"]):
        draft.settle("resize", "stretch", Origin.DEFAULT)
        keys.append("resize")
    is_stated = (None, Origin.USER, Origin.FILE)
    return {key: draft.values[key] for key in keys if draft.origins.get(key) not in is_stated}


def _is_used(
    found: Preprocessing | None, draft: Draft, keys: Iterable[str]
) -> TypeGuard[Preprocessing]:
    return found is not None and found.origin in map(draft.origins.get, keys)


def _size(
    tensor: TensorInfo, layout: str, asked: tuple[int, int] | None
) -> tuple[int | None, int | None]:
    """Fixed axes decide. A dynamic one takes the size asked for, the model's, or None."""
    axes = layout.index("W"), layout.index("H")
    width, height = (tensor.shape[axis] for axis in axes)
    if asked:
        if width not in (-1, asked[0]) or height not in (-1, asked[1]):
            raise InvalidShapeError(
                f"{tensor.label} is {tensor.type_and_shape}, so it cannot take an image of "
                f"{asked[0]}x{asked[1]}; only dynamic axes follow the size"
            )
        check_size(*asked, tensor.label)
        return asked
    if width < 0 and height < 0:
        image = tensor.metadata.image
        initial = [(tensor.spec.shape or ())[axis] for axis in axes]
        if image and image.default_size:
            width, height = image.default_size
        elif min(initial) > 1:
            width, height = initial
    check_size(abs(width), abs(height), tensor.label)
    return (width if width > 0 else None), (height if height > 0 else None)


def _settle_color(tensor: TensorInfo, channels: int, draft: Draft) -> None:
    usual = COLORS[channels]
    color = draft.settle("color", usual, Origin.DEFAULT if usual == "rgb" else Origin.FILE)
    if color != usual and (color, usual) != ("bgr", "rgb"):
        raise InvalidOptionError(
            f"{tensor.label} has {channels} channel(s), so its color cannot be {color!r}",
            arguments=("color",),
        )


def _settle_resizing(draft: Draft, usual: Preprocessing, channels: int) -> None:
    keys = usual.settings.keys() - {"mean", "std"}
    if channels != 3:
        keys.discard("color")
    if draft.values.get("filter", "bilinear") != "bilinear":
        keys.discard("antialias")
    if "resize" in draft.given:  # A fraction belongs to the way of resizing that it came with.
        keys -= {"crop_fraction", "crop_rounding"}
    if draft.values.get("antialias") is False:
        keys.discard("filter")
    for key in keys:
        draft.settle(key, usual.settings[key], usual.origin)
