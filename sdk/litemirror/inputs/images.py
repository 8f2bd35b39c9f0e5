"""From pictures to an image tensor, by a recipe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from PIL import Image

from litemirror._core.graph_info import TensorInfo
from litemirror.inputs.crops import Crop, CroppedPicture
from litemirror.inputs.files import is_file
from litemirror.inputs.frames import CameraFrame
from litemirror.inputs.geometry import Geometry, geometry
from litemirror.inputs.image_values import to_tensor
from litemirror.inputs.photos import read_photo
from litemirror.inputs.pictures import ArrayPicture, Picture, Planes, Size
from litemirror.inputs.placement import Placement
from litemirror.inputs.recipes.image import ImageRecipe, check_size
from litemirror.inputs.resizing import resize, to_grey
from litemirror_signatures.errors import InvalidInputTypeError, InvalidShapeError

if TYPE_CHECKING:
    from numpy.typing import NDArray


_IDENTITY = np.eye(3)


@attrs.frozen(eq=False)
class _View:
    """A picture, the whole photo that it is part of, and the 3x3 map from the one to the other."""

    picture: Picture
    photo_size: Size
    make_photo: Callable[[], Image.Image]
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
    pixels, placements = [], []
    for source in sources:
        view = _open(source, recipe)
        size = recipe.tensor_size(view.picture.size)
        if size != (recipe.width, recipe.height):
            check_size(*size, tensor.label)
            recipe = attrs.evolve(recipe, width=size[0], height=size[1])
        placed = geometry(recipe.resize, view.picture.size, size)
        pixels.append(_pixels(view.picture, placed, size, recipe))
        matrix = (view.matrix @ placed.matrix)[:2]
        placements.append(Placement(view.photo_size, size, matrix, view.make_photo))
    return to_tensor(pixels, recipe, tensor.label), recipe, tuple(placements)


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
        return attrs.evolve(outer, picture=cropped, matrix=outer.matrix @ source.matrix)
    if isinstance(source, np.ndarray):
        picture = _array_picture(source)
        make_photo: Callable[[], Image.Image] = picture.to_image
    elif isinstance(source, CameraFrame):
        picture, make_photo = source.picture, source.to_image
    elif isinstance(source, Image.Image) or is_file(source):
        keeps_alpha = recipe.color == "rgba"
        picture, make_photo = read_photo(source, recipe.background, keeps_alpha)
    else:
        raise InvalidInputTypeError(
            "a picture is a path, a file object, a Pillow image, an array, a CameraFrame or a "
            f"Crop; got {type(source).__name__}"
        )
    return _View(picture, picture.size, make_photo, _IDENTITY)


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
