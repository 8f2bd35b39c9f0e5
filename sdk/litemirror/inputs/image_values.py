"""From resized pixels to a tensor's values: laid out, normalized and quantized."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from litemirror._core.values import from_floats
from litemirror.inputs.pictures import Planes
from litemirror.inputs.recipes.image import ImageRecipe
from litemirror.inputs.recipes.image_options import Numbers
from litemirror.inputs.recipes.layouts import as_picture
from litemirror_signatures.data_type import DataType
from litemirror_signatures.specs import TensorSpec

if TYPE_CHECKING:
    from numpy.typing import NDArray


def to_tensor(pictures: Sequence[Planes], recipe: ImageRecipe, label: str) -> NDArray[Any]:
    """The tensor for pictures of its size. ``label`` names it in errors."""
    if recipe.mean is None:
        return _arrange(pictures, recipe.layout).astype(recipe.data_type.numpy_dtype, copy=False)
    if recipe.data_type is DataType.FLOAT32:  # Computing these is faster than looking them up.
        return _normalize(pictures, recipe)
    tables = _value_tables(recipe, len(pictures[0]), label)
    values = [
        np.array([table.take(plane) for table, plane in zip(tables, planes, strict=True)])
        for planes in pictures
    ]
    return _arrange(values, recipe.layout)


def _normalize(pictures: Sequence[Planes], recipe: ImageRecipe) -> NDArray[np.float32]:
    width = pictures[0].shape[2]
    reals = _arrange(pictures, recipe.layout).astype(np.float32)
    reals -= _by_channel(recipe.mean, width, recipe.layout)
    reals /= _by_channel(recipe.std, width, recipe.layout)
    return reals


@functools.lru_cache(maxsize=16)
def _by_channel(numbers: Numbers, width: int, layout: str) -> NDArray[np.float32]:
    """One number, or a whole row of the tensor, since NumPy is slow to repeat three numbers."""
    if len(set(numbers)) == 1:
        return np.array(numbers[0], np.float32)
    row = np.array(numbers, np.float32)[:, None, None].repeat(width, axis=2)
    return _arrange([row], layout)


@functools.lru_cache(maxsize=16)
def _value_tables(recipe: ImageRecipe, channels: int, label: str) -> NDArray[Any]:
    """The tensor's value for each of the 256 levels of each channel."""
    levels = np.broadcast_to(np.arange(256, dtype=np.uint8), (channels, 1, 256))
    values = _normalize([levels], recipe)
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
