"""Finding out which image sizes a model with dynamic axes can take, after one has failed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._mirror.graph_info import GraphInfo
from litemirror.inputs.image.recipe import ImageRecipe
from litemirror.inputs.recipe import Recipe
from litemirror.interpreter import Interpreter
from litemirror.options import InterpreterOptions
from litemirror_signatures.errors import AllocationError, InvokeError

_STRIDES = (2, 4, 8, 14, 16, 32, 64, 128)
"""Those of networks that halve an image again and again, and the patches of vision transformers."""
_MAX_TRIAL_SIDE = 256


def size_advice(
    graph: GraphInfo,
    recipes: Sequence[Recipe | None],
    inputs: Sequence[NDArray[Any]],
    options: InterpreterOptions | None,
) -> str | None:
    """The multiple that the model needs of an image's sides, if these inputs are none of it."""
    layouts = {
        position: image.layout
        for position, image in enumerate(map(ImageRecipe.first_of, recipes))
        if image
    }
    dynamic = {
        (position, layout.index(axis)): inputs[position].shape[layout.index(axis)]
        for position, layout in layouts.items()
        for axis in "WH"
        if graph.inputs[position].shape[layout.index(axis)] < 0
    }

    def shapes(sides: Sequence[int]) -> list[list[int]]:
        changed = [list(array.shape) for array in inputs]
        for (position, axis), side in zip(dynamic, sides, strict=True):
            changed[position][axis] = side
        return changed

    def runs(sides: Sequence[int]) -> bool:
        blanks = [
            np.zeros(shape, array.dtype) if position in layouts else array
            for position, (shape, array) in enumerate(zip(shapes(sides), inputs, strict=True))
        ]
        try:
            with Interpreter(graph.model, options) as interpreter:
                graph.run(interpreter, blanks)
        except (AllocationError, InvokeError):
            return False
        return True

    for stride in _STRIDES:
        if all(side % stride == 0 for side in dynamic.values()):
            continue
        # Two odd multiples, since one may fit a greater stride or a fixed size by chance.
        odd = (_MAX_TRIAL_SIDE // stride - 1) | 1
        if all(runs([count * stride] * len(dynamic)) for count in (odd, odd + 2)):
            nearest = [max(round(side / stride), 1) * stride for side in dynamic.values()]
            (position, _), *_ = dynamic
            shape, layout = shapes(nearest)[position], layouts[position]
            width, height = (shape[layout.index(axis)] for axis in "WH")
            return (
                f"the model runs only on images whose sides are multiples of {stride}. Set size, "
                f"such as {width}x{height}."
            )
    return None
