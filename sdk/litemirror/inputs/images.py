"""From a photo to an image tensor."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import from_floats
from litemirror.inputs.files import File, name_of
from litemirror.inputs.placement import Placement
from litemirror.inputs.recipes.image import MAX_PIXELS, ImageRecipe, check_size
from litemirror_signatures.errors import FileError, InvalidShapeError
from litemirror_signatures.specs import TensorSpec

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}


def open_photo(source: File | Image.Image) -> Image.Image:
    """The photo upright, with 8 bits a channel, in mode RGB or RGBA."""
    name = "the image" if isinstance(source, Image.Image) else name_of(source)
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


def load_pictures(
    sources: Sequence[Any], tensor: TensorInfo, recipe: ImageRecipe
) -> tuple[NDArray[Any], ImageRecipe, tuple[Placement, ...]]:
    """The tensor, the recipe with its size filled in, and each picture's placement."""
    batch = tensor.shape[0] if recipe.layout.startswith("N") else 1
    if batch not in (-1, len(sources)):
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, which takes {batch} picture(s), not "
            f"{'one image' if len(sources) == 1 else len(sources)}; give it a list of {batch}"
        )
    arrays, placements = [], []
    for source in sources:
        photo = open_photo(Image.fromarray(source) if isinstance(source, np.ndarray) else source)
        width, height = recipe.tensor_size(photo.size)
        check_size(width, height, tensor.label)
        recipe = attrs.evolve(recipe, width=width, height=height)
        arrays.append(apply_image(recipe, photo, tensor.label))
        left, top, right, bottom = recipe.region(photo.size)
        matrix = [[(right - left) / width, 0, left], [0, (bottom - top) / height, top]]
        in_rgb = functools.partial(photo.convert, "RGB")
        placements.append(Placement(photo.size, (width, height), matrix, in_rgb))
    return np.concatenate(arrays), recipe, tuple(placements)


def apply_image(recipe: ImageRecipe, photo: Image.Image, label: str) -> NDArray[Any]:
    """The tensor for a photo from ``open_photo``."""
    if photo.mode == "RGBA" and recipe.color != "rgba":
        # As from an Android Bitmap: alpha is dropped, and what was fully transparent is black.
        visible = photo.getchannel("A").point(lambda alpha: 255 * (alpha > 0))
        photo = Image.composite(photo, Image.new("RGBA", photo.size), visible)
    photo = photo.convert(_MODES[recipe.color])
    size, resample = recipe.tensor_size(photo.size), Image.Resampling[recipe.filter.upper()]
    left, top, right, bottom = recipe.region(photo.size)
    if recipe.resize == "pad":
        scale = size[0] / (right - left)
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
