"""From pictures to an image tensor, by a recipe."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from PIL import Image

from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import from_floats
from litemirror.inputs.crops import Crop, CroppedPicture
from litemirror.inputs.files import is_file
from litemirror.inputs.frames import CameraFrame
from litemirror.inputs.geometry import Geometry, geometry
from litemirror.inputs.photos import read_photo
from litemirror.inputs.pictures import ArrayPicture, Picture, Planes, Size
from litemirror.inputs.placement import Placement
from litemirror.inputs.recipes.image import ImageRecipe, check_size
from litemirror.inputs.recipes.layouts import as_picture
from litemirror.inputs.resizing import resize, to_grey
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidInputTypeError, InvalidShapeError
from litemirror_signatures.specs import TensorSpec

if TYPE_CHECKING:
    from numpy.typing import NDArray


@attrs.frozen(eq=False)
class _View:
    """A picture, the whole photo that it is part of, and the 3x3 map from the one to the other."""

    picture: Picture
    photo: Picture
    matrix: NDArray[np.float64]


def is_picture(source: object) -> bool:
    """Whether the source is one of the objects that can only be a picture."""
    return isinstance(source, Image.Image | CameraFrame | Crop)


def load_pictures(
    sources: Sequence[object], tensor: TensorInfo, recipe: ImageRecipe
) -> tuple[NDArray[Any], ImageRecipe, tuple[Placement, ...]]:
    """The tensor, the recipe with its size filled in, and each picture's placement.

    Where the size follows the photo, the first of a batch sets it.
    """
    _check_batch(len(sources), tensor, recipe.layout)
    values, placements = [], []
    for source in sources:
        view = _open(source, recipe)
        size = recipe.tensor_size(view.picture.size)
        if size != (recipe.width, recipe.height):
            check_size(*size, tensor.label)
            recipe = attrs.evolve(recipe, width=size[0], height=size[1])
        placed = geometry(recipe.resize, view.picture.size, size)
        planes = _pixels(view.picture, placed, size, recipe)
        values.append(_values(planes, recipe, tensor))
        matrix = (view.matrix @ placed.matrix)[:2]
        placements.append(Placement(view.photo.size, size, matrix, view.photo.to_image))
    return _arrange(values, recipe.layout), recipe, tuple(placements)


def _check_batch(count: int, tensor: TensorInfo, layout: str) -> None:
    batch = tensor.shape[0] if layout.startswith("N") else 1
    if batch not in (-1, count):
        takes = "one image" if batch == 1 else f"a list of {batch} images"
        raise InvalidShapeError(
            f"{tensor.label} is {tensor.type_and_shape}, which takes {takes}, not "
            f"{'one image' if count == 1 else count}"
        )


def _open(source: Any, recipe: ImageRecipe) -> _View:
    if isinstance(source, Crop):
        outer = _open(source.source, recipe)
        cropped = CroppedPicture(outer.picture, source, recipe.pad_color)
        return _View(cropped, outer.photo, outer.matrix @ source.matrix)
    if isinstance(source, np.ndarray):
        picture = _array_picture(source)
    elif isinstance(source, CameraFrame):
        picture = source.picture
    elif isinstance(source, Image.Image) or is_file(source):
        picture = read_photo(source, recipe.background, keeps_alpha=recipe.color == "rgba")
    else:
        raise InvalidInputTypeError(
            "a picture is a path, a file object, a Pillow image, an array, a CameraFrame or a "
            f"Crop; got {type(source).__name__}"
        )
    return _View(picture, picture, np.eye(3))


def _array_picture(array: NDArray[Any]) -> Picture:
    pixels = array[..., None] if array.ndim == 2 else array
    if array.dtype != np.uint8 or pixels.shape[2:] not in ((1,), (3,)):
        has_four = pixels.shape[2:] == (4,)
        advice = ". For four channels, use CameraFrame.rgba or .bgra." if has_four else ""
        raise InvalidInputTypeError(
            "an array is either a picture, as height x width x 3 of uint8, or has the tensor's own "
            f"shape and type, with its batch axis; got {array.dtype.name} of shape {array.shape}"
            + advice
        )
    check_size(pixels.shape[1], pixels.shape[0], "the array")
    if pixels.shape[2] == 1:
        return ArrayPicture(pixels.repeat(3, axis=2))
    if pixels.strides[2] < 0:  # As in ``bgr[..., ::-1]``, which is slow to read in that order.
        return ArrayPicture(pixels[..., ::-1], "BGR")
    return ArrayPicture(pixels)


def _pixels(picture: Picture, placed: Geometry, size: Size, recipe: ImageRecipe) -> Planes:
    """The tensor's pixels, resized and padded, with the channels in its order."""
    x, y = placed.x, placed.y
    planes = resize(picture, x, y, recipe)
    if recipe.color == "rgba" and len(planes) == 3:
        planes = np.concatenate([planes, np.full_like(planes[:1], 255)])
    if (x.new, y.new) != size:
        color = np.array([*recipe.pad_color, 0], np.uint8)[:, None, None]
        padded = np.empty((len(planes), size[1], size[0]), np.uint8)
        padded[:] = to_grey(color) if len(planes) == 1 else color[: len(planes)]
        padded[:, y.offset : y.offset + y.new, x.offset : x.offset + x.new] = planes
        planes = padded
    return planes[::-1] if recipe.color == "bgr" else planes


def _values(planes: Planes, recipe: ImageRecipe, tensor: TensorInfo) -> NDArray[Any]:
    """The pixels normalized and quantized, still by channel, row and column."""
    if recipe.mean is None:
        return planes.astype(recipe.data_type.numpy_dtype, copy=False)
    if recipe.data_type is DataType.FLOAT32:  # Computing these is faster than looking them up.
        return _normalize(planes, recipe)
    tables = _value_tables(recipe, len(planes), tensor.label)
    return np.array([table.take(plane) for table, plane in zip(tables, planes, strict=True)])


def _normalize(planes: Planes, recipe: ImageRecipe) -> NDArray[np.float32]:
    reals = planes.astype(np.float32, order="C")
    reals -= np.array(recipe.mean, np.float32)[:, None, None]
    reals /= np.array(recipe.std, np.float32)[:, None, None]
    return reals


@functools.lru_cache(maxsize=16)
def _value_tables(recipe: ImageRecipe, channels: int, label: str) -> NDArray[Any]:
    """The tensor's value for each of the 256 levels of each channel."""
    levels = np.broadcast_to(np.arange(256, dtype=np.uint8), (channels, 1, 256))
    values = _arrange([_normalize(levels, recipe)], recipe.layout)  # Scales may be by channel.
    if recipe.quantization_parameters or recipe.data_type.is_float:
        spec = TensorSpec("", recipe.data_type, None, None, recipe.quantization_parameters)
        values = from_floats(values, spec, label)
    (by_level,) = as_picture(values, recipe.layout)
    return np.array(by_level.T, recipe.data_type.numpy_dtype, order="C")


def _arrange(pictures: Sequence[NDArray[Any]], layout: str) -> NDArray[Any]:
    """The planes of each picture as one new array in the tensor's layout."""
    channels, height, width = pictures[0].shape
    sizes = {"N": len(pictures), "C": channels, "H": height, "W": width}
    array = np.empty([sizes[axis] for axis in layout], pictures[0].dtype)
    if layout.endswith("C"):
        targets = array.reshape(-1, height, width, channels).transpose(0, 3, 1, 2)
    else:
        targets = array.reshape(-1, channels, height, width)
    for target, planes in zip(targets, pictures, strict=True):
        for channel, plane in enumerate(planes):  # NumPy is slow when the channel is innermost.
            target[channel] = plane
    return array
