"""A photo, a sound, a ``.npy`` or a raw ``.bin`` file as exactly the array that an input takes."""

from __future__ import annotations

import os
import tokenize
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import attrs
import numpy as np

from litemirror._core.assumptions import Assumption
from litemirror._core.graph_info import GraphInfo, TensorInfo
from litemirror._core.reports import format_numbers
from litemirror._core.slot import Slot
from litemirror._core.values import from_numbers, to_array
from litemirror.inputs.recipes import Recipe
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror_signatures.errors import (
    FileError,
    InvalidOptionError,
    InvalidShapeError,
)
from litemirror_signatures.packing import unpack
from litemirror_signatures.specs import format_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL import Image
    from typing_extensions import Unpack

InputSource: TypeAlias = "str | os.PathLike[str] | Image.Image"

_SOUNDS = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".caf", ".m4a")


class Preparation(TypedDict, total=False):
    """The keywords of ``load_input`` that steer a photo's or a sound's recipe."""

    mean: float | Sequence[float] | None
    std: float | Sequence[float] | None
    resize: str
    filter: str
    size: tuple[int, int] | None
    sample_rate: int | None


@attrs.frozen(eq=False)
class PreparedInput:
    """An input's array and how it was made. ``recipe`` is None for ``.npy`` and ``.bin`` files.

    ``photo_size`` is the upright photo's width and height.
    """

    array: NDArray[Any]
    recipe: Recipe | None = None
    photo_size: tuple[int, int] | None = None


def load_input(
    path: InputSource,
    model: ModelSource,
    index: int | str = 0,
    *,
    signature: str | None = None,
    **preparation: Unpack[Preparation],
) -> NDArray[Any]:
    """The array for input ``index`` (a position or a name), from a file or a Pillow image.

    Keywords for photos:
        mean, std: ``(pixel - mean) / std`` on pixels from 0 to 255; one number, or one a channel.
            They default to the metadata's. What has to be assumed gives ``AssumedInputWarning``.
        resize: "stretch" (the default), "crop" (the centre) or "pad" (centred on black).
        filter: "bilinear" (the default), "nearest", "box", "bicubic" or "lanczos", as in Pillow.
        size: (width, height) for dynamic axes, in place of the photo's own.

    Keyword for sounds:
        sample_rate: The model's rate, when its metadata has none.

    >>> import litemirror as lm
    >>> lm.load_input(lm.example_path("digit_7.png"), lm.example_path("digits.tflite")).shape
    (1, 8, 8, 1)
    """
    return prepare(path, GraphInfo(Model.load(model), signature).input(index), preparation).array


def prepare_input(
    path: InputSource,
    model: ModelSource,
    index: int | str = 0,
    *,
    signature: str | None = None,
    **preparation: Unpack[Preparation],
) -> PreparedInput:
    """As ``load_input``, with the recipe that was applied beside the array."""
    return prepare(path, GraphInfo(Model.load(model), signature).input(index), preparation)


def prepare(source: InputSource, tensor: TensorInfo, preparation: Preparation) -> PreparedInput:
    if unknown := preparation.keys() - Preparation.__annotations__.keys():
        raise InvalidOptionError(
            f"unknown keyword {sorted(unknown)}; use {list(Preparation.__annotations__)}"
        )
    path = os.fsdecode(source) if isinstance(source, str | os.PathLike) else ""
    suffix = os.path.splitext(path)[1].lower()
    if suffix in (".npy", ".bin"):
        return PreparedInput(as_input_array(_read_values(path, suffix, tensor), tensor))
    if suffix in _SOUNDS:
        from litemirror.inputs.sounds import load_sound

        array, sound = load_sound(path, tensor, preparation.get("sample_rate"))
        audio = tensor.metadata.audio
        if not preparation.get("sample_rate") and not (audio and audio.sample_rate):
            Assumption(
                f"the model does not describe the sound for {tensor.label}; assumed a raw "
                f"waveform at the file's {sound.sample_rate} Hz. Set sample_rate.",
                ("sample_rate",),
            ).warn()
        return PreparedInput(array, sound)

    from litemirror.inputs.images import apply_image, open_photo, plan_image

    photo = open_photo(source)
    recipe = plan_image(
        tensor,
        photo.size,
        preparation.get("mean"),
        preparation.get("std"),
        preparation.get("resize", "stretch"),
        preparation.get("filter", "bilinear"),
        preparation.get("size"),
    )
    if recipe.normalization_source == "assumed":
        Assumption(
            f"the model does not say how {tensor.label} is normalized; assumed mean "
            f"{format_numbers(recipe.mean or ())} and std {format_numbers(recipe.std or ())}. "
            "Set mean and std to those of its training, such as 127.5 and 127.5 for -1 to 1.",
            ("mean", "std"),
        ).warn()
    return PreparedInput(apply_image(recipe, photo, tensor.label), recipe, photo.size)


def as_input_array(values: object, tensor: TensorInfo) -> NDArray[Any]:
    """A copy of ``values`` that a new interpreter's ``run`` accepts for this input."""
    slot = Slot(tensor.kind, tensor.position, tensor.spec, 0)
    array = to_array(values, tensor.spec, slot.shape, tensor.label)
    slot.check_dynamic_change(array.shape)
    return np.array(array, order="C")


def _read_values(path: str, suffix: str, tensor: TensorInfo) -> NDArray[Any]:
    spec, limit = tensor.spec, InterpreterOptions().max_tensor_bytes
    try:
        if os.path.getsize(path) > limit:
            raise ValueError(f"it is larger than {limit} bytes, the limit for a tensor")
        if suffix == ".bin":
            with open(path, "rb") as file:
                data = file.read()
        else:
            # Mapping never unpickles, and checks the header's claim against the file's size.
            array: NDArray[Any] = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (
        OSError,
        ValueError,
        OverflowError,
        SyntaxError,
        TypeError,
        tokenize.TokenError,
    ) as error:
        raise FileError(
            f"cannot read {path!r}{' as a plain .npy array' if suffix == '.npy' else ''}: "
            f"{getattr(error, 'strerror', None) or error}"
        ) from None
    if suffix == ".bin":
        return unpack(data, tensor.data_type, spec.shape or (), tensor.label)
    declared = spec.shape_signature
    if declared and array.ndim == len(declared) - 1 and declared[0] in (1, -1):
        array = array[None]
    if declared is not None and array.ndim != len(declared):
        raise InvalidShapeError(
            f"{path!r} has shape {array.shape}; {tensor.label} is "
            f"{format_tensor(spec.data_type, declared)}. Save it in that shape."
        )
    if array.dtype.kind == "V" and array.itemsize == tensor.data_type.numpy_dtype.itemsize:
        return array.view(tensor.data_type.numpy_dtype)  # How NumPy saves ml_dtypes' types.
    if array.dtype.name in ("float64", "int64"):  # What NumPy makes of Python's own numbers.
        return from_numbers(array, tensor.data_type, tensor.label)
    return array
