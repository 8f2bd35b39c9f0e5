"""A picture of an image input: as expected, as the phone's model saw it, and the difference."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from litemirror.golden.diagnosis.target import Target
from litemirror.golden.manifest import StoredTensor
from litemirror.inputs.recipes import ImageRecipe
from litemirror.tasks.drawing import caption, save_picture
from litemirror_signatures.errors import FileError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_PANEL = 384
_HEADER = 26


def save_comparison(inputs: Iterable[tuple[StoredTensor, bytes | None]], path: str) -> None:
    """Show the first of ``inputs`` that is an image and has a dump."""
    for tensor, data in inputs:
        recipe = tensor.recipe if isinstance(tensor.recipe, ImageRecipe) else None
        if data is None or not tensor.array.size or tensor.array.dtype.kind in "Oc":
            continue
        with np.errstate(all="ignore"):
            target = Target.of(tensor.array, recipe)
            if target.layout:
                return save_picture(_panels(target, tensor.array, data, recipe), path)
    raise FileError("there is no picture to show: no input with a dump is an image")


def _panels(
    target: Target, array: NDArray[Any], data: bytes, recipe: ImageRecipe | None
) -> Image.Image:
    # Read as the tensor reads it, so that a wrong type or layout looks as wrong as it is.
    dumped = np.frombuffer(data[: array.nbytes].ljust(array.nbytes, b"\0"), array.dtype)
    expected, actual = (
        _pixels(values, target, recipe)
        for values in (target.values, target.picture(dumped.reshape(array.shape)))
    )
    difference = np.abs(actual - expected)
    gain = int(np.clip(255 // max(difference.max(), 1), 1, 32))
    panels = {"expected": expected, "dumped": actual, f"difference x{gain}": difference * gain}
    height, width = expected.shape[:2]
    size = [max(1, side * _PANEL // max(width, height)) for side in (width, height)]
    sheet = Image.new("RGB", (3 * (_PANEL + 4) - 4, size[1] + _HEADER), "white")
    for at, (title, pixels) in enumerate(panels.items()):
        colours = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
        panel = Image.fromarray(colours.clip(0, 255).round().astype(np.uint8))
        sheet.paste(panel.resize(size, Image.Resampling.NEAREST), (at * (_PANEL + 4), _HEADER))
        caption(sheet, (at * (_PANEL + 4), 2), title, 16, (255, 255, 255))
    return sheet


def _pixels(values: NDArray[Any], target: Target, recipe: ImageRecipe | None) -> NDArray[Any]:
    """Back to 0 to 255: by the recipe, or else so that the expected values fill that range."""
    if recipe is None:
        pixels: NDArray[Any] = (values - target.values.min()) * 255 / target.span
        return pixels
    parameters = recipe.quantization_parameters
    if parameters and parameters.axis is None:
        values = parameters.dequantize(values)
    return np.asarray(values * np.array(recipe.std or 1.0) + np.array(recipe.mean or 0.0))
