"""From a photo to an image tensor."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import from_floats
from litemirror.inputs.recipes import COLORS, ImageRecipe, layout_of
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import FileError, InvalidOptionError, InvalidShapeError
from litemirror_signatures.specs import TensorSpec, format_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_PIXELS = 120_000_000
"""Above a 108-megapixel phone camera."""

Numbers = tuple[float, ...]

_RESIZES = ("stretch", "crop", "pad")
_FILTERS = ("nearest", "box", "bilinear", "bicubic", "lanczos")
_MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}


def open_photo(source: str | os.PathLike[str] | Image.Image) -> Image.Image:
    """The photo upright, with 8 bits a channel, in mode RGB or RGBA."""
    name = "the image" if isinstance(source, Image.Image) else repr(os.fspath(source))
    try:
        if isinstance(source, Image.Image):
            return _decode(source)
        with Image.open(source) as photo:
            return _decode(photo)
    except UnidentifiedImageError:
        raise FileError(
            f"{name} is not an image that can be read (such as JPEG, PNG, WebP or BMP), nor named "
            "as a sound, .npy or .bin file"
        ) from None
    except Image.DecompressionBombError:
        raise FileError(f"{name} has more pixels than the limit of {MAX_PIXELS}") from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds on a damaged file.
        raise FileError(
            f"cannot read {name}: {getattr(error, 'strerror', None) or error}"
        ) from None


def _decode(photo: Image.Image) -> Image.Image:
    if not 0 < photo.width * photo.height <= MAX_PIXELS:
        raise ValueError(f"it has {photo.width}x{photo.height} pixels; the limit is {MAX_PIXELS}")
    if photo.format == "EPS":  # Decoding it would run Ghostscript on the file.
        raise ValueError("PostScript is a program, not a photo; save it as PNG")
    if photo.mode == "F":
        raise ValueError("its pixels are floats of an unknown range; save it as PNG or .npy")
    photo = ImageOps.exif_transpose(photo) or photo
    if photo.mode.startswith("I"):  # 16-bit grey, which convert() would clip at 255.
        photo = Image.fromarray(np.rint(np.asarray(photo).clip(0, 65535) / 257).astype(np.uint8))
    return photo.convert("RGBA" if photo.has_transparency_data else "RGB")


def plan_image(
    tensor: TensorInfo,
    photo_size: tuple[int, int],
    mean: float | Sequence[float] | None,
    std: float | Sequence[float] | None,
    resize: str,
    filter: str,
    size: tuple[int, int] | None,
) -> ImageRecipe:
    """The recipe for one input, from the model and from what the user sets."""
    for name, value, choices in (("resize", resize, _RESIZES), ("filter", filter, _FILTERS)):
        if value not in choices:
            raise InvalidOptionError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    spec, data_type = tensor.spec, tensor.data_type
    declared = spec.shape_signature or ()
    layout = layout_of(declared)
    axes = dict(zip(layout or "", declared, strict=False))
    if (
        not layout
        or axes.get("N", 1) not in (1, -1)
        or (layout in ("HW", "NHW") and (spec.shape or ())[-2] == 1 < declared[-1])
        or tensor.metadata.audio
        or not (data_type.is_float or data_type.is_integer)
    ):
        raise InvalidShapeError(
            f"{tensor.label} is {format_tensor(data_type, spec.shape_signature)}, which is not one "
            "image; give it a .npy or .bin file"
        )
    channels = 3 if axes.get("C") == -1 else axes.get("C", 1)
    width, height = _size(tensor, layout, photo_size, size)
    means, stds, source = _normalization(tensor, channels, mean, std)
    return ImageRecipe(
        width=width,
        height=height,
        color=COLORS[channels],
        layout=layout,
        resize=resize,
        filter=filter,
        mean=means,
        std=stds,
        normalization_source=source,
        data_type=data_type,
        quantization_parameters=spec.quantization_parameters if means else None,
    )


def apply_image(recipe: ImageRecipe, photo: Image.Image, label: str) -> NDArray[Any]:
    """The tensor for a photo from ``open_photo``."""
    if photo.mode == "RGBA" and recipe.color != "rgba":
        # As from an Android Bitmap: alpha is dropped, and what was fully transparent is black.
        visible = photo.getchannel("A").point(lambda alpha: 255 * (alpha > 0))
        photo = Image.composite(photo, Image.new("RGBA", photo.size), visible)
    photo = photo.convert(_MODES[recipe.color])
    size, resample = (recipe.width, recipe.height), Image.Resampling[recipe.filter.upper()]
    left, top, right, bottom = recipe.region(photo.size)
    if recipe.resize == "pad":
        scale = recipe.width / (right - left)
        inner = photo.resize([max(1, round(side * scale)) for side in photo.size], resample)
        photo = Image.new(photo.mode, size)
        photo.paste(inner, ((size[0] - inner.width) // 2, (size[1] - inner.height) // 2))
    else:
        box = max(left, 0), max(top, 0), min(right, photo.width), min(bottom, photo.height)
        photo = photo.resize(size, resample, box)
    values: NDArray[Any] = np.atleast_3d(np.asarray(photo))
    if recipe.mean is not None:
        values = (values - np.array(recipe.mean, np.float32)) / np.array(recipe.std, np.float32)
    axes = recipe.layout.removeprefix("N")
    values = {"HWC": values, "CHW": values.transpose(2, 0, 1), "HW": values[..., 0]}[axes]
    values = values[None] if recipe.layout.startswith("N") else values
    if recipe.quantization_parameters or recipe.data_type.is_float:
        spec = TensorSpec("", recipe.data_type, None, None, recipe.quantization_parameters)
        values = from_floats(values, spec, label)
    return np.array(values, recipe.data_type.numpy_dtype, order="C")


def _size(
    tensor: TensorInfo, layout: str, photo: tuple[int, int], asked: tuple[int, int] | None
) -> tuple[int, int]:
    """Fixed axes decide. A dynamic one takes the size asked for, the model's or the photo's."""
    spec, image = tensor.spec, tensor.metadata.image
    declared, start = (
        [(shape or ())[layout.index(axis)] for axis in "WH"]
        for shape in (spec.shape_signature, spec.shape)
    )
    if asked and any(0 <= fixed != size for fixed, size in zip(declared, asked, strict=True)):
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, so it cannot "
            f"take an image of {asked[0]}x{asked[1]}; only dynamic axes follow the size"
        )
    width, height = declared
    if width < 0 and height < 0:
        width, height = (image and image.default_size) or (start if min(start) > 1 else photo)
    elif width < 0:
        width = max(1, round(photo[0] * height / photo[1]))
    elif height < 0:
        height = max(1, round(photo[1] * width / photo[0]))
    width, height = asked or (width, height)
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise InvalidShapeError(
            f"{tensor.label} would be {width}x{height} pixels; the limit is 1 to {MAX_PIXELS}"
        )
    return width, height


def _normalization(
    tensor: TensorInfo, channels: int, mean: Any, std: Any
) -> tuple[Numbers | None, Numbers | None, str]:
    """Mean, std and where they come from. None for both: the pixels go in as they are."""
    data_type, parameters = tensor.data_type, tensor.spec.quantization_parameters
    known = tensor.metadata
    given = mean is not None or std is not None
    if data_type.is_integer and not parameters:
        if given:
            raise InvalidOptionError(
                f"{tensor.label} is {data_type} and not quantized: mean and std cannot apply"
            )
        return ((128.0,), (1.0,), "assumed") if data_type is DataType.INT8 else (None, None, "none")
    if not given and not (known.mean or known.std):
        if data_type is DataType.UINT8:
            return None, None, "none"
        if data_type is DataType.INT8 and parameters and parameters.axis is None:
            # The one guess that the file supports: the pixels fill the quantized range.
            black, white = parameters.dequantize([-128, 127]).tolist()
            return (0 - black * 255 / (white - black),), (255 / (white - black),), "assumed"
        return (0.0,), (255.0,), "assumed"
    source = "user" if given else "metadata"
    means = _numbers("mean", known.mean or 0 if mean is None else mean, channels, source)
    stds = _numbers("std", known.std or 1 if std is None else std, channels, source)
    if data_type is DataType.UINT8 and parameters and parameters.axis is None:
        pixels = np.arange(256)[:, None]
        steps = parameters.quantize((pixels - np.array(means)) / np.array(stds), data_type)
        if np.abs(steps - pixels).max() <= 1:  # Quantizing only undoes the normalization.
            return None, None, source
    return means, stds, source


def _numbers(name: str, value: Any, channels: int, source: str) -> Numbers:
    try:
        numbers = np.ravel(np.asarray(value, float))
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if (
        numbers.size not in (1, channels)
        or not np.isfinite(numbers).all()
        or (name == "std" and not numbers.all())
    ):
        raise InvalidOptionError(
            f"{name} needs one finite number{' other than 0' if name == 'std' else ''}, or one for "
            f"each of the {channels} channel(s); the {source} gives {value!r}"
        )
    return tuple(numbers.tolist())
