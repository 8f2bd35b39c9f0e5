"""The other ways in which a task's guesses could be settled."""

import itertools
from collections.abc import Iterator
from typing import Any

import attrs

from litemirror._mirror.graph_info import TensorInfo
from litemirror.inputs.image.values import NORMALIZATIONS, mean_and_std
from litemirror.inputs.kinds import ImageRecipe, SoundRecipe
from litemirror.tasks.answers.detections import Detections
from litemirror.tasks.spec import Origin, TaskSpec

AS_GUESSED = "as guessed"
"""The name of a guessed mean and std that are none of the usual ones."""


@attrs.frozen
class Candidate:
    """A recipe, and how many lines further down each class has its label.

    ``settings`` has the value of each part that is being searched.
    """

    recipe: ImageRecipe | SoundRecipe
    label_offset: int
    settings: dict[str, Any] = attrs.field(eq=False)


def candidates_for(spec: TaskSpec, position: int, tensor: TensorInfo) -> list[Candidate]:
    """Every combination of what was guessed. The first is the task as it stands."""
    recipe = spec.inputs[position]
    assert isinstance(recipe, ImageRecipe)
    choices = dict(_choices(spec, position, recipe, tensor))
    combinations = (
        dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())
    )
    return [
        Candidate(_with_settings(recipe, settings), settings.get("label_offset", 0), settings)
        for settings in combinations
    ]


def _choices(
    spec: TaskSpec, position: int, recipe: ImageRecipe, tensor: TensorInfo
) -> Iterator[tuple[str, list[Any]]]:
    guessed = {key for guess in spec.assumptions if guess.input == position for key in guess.values}
    if "std" in guessed and tensor.is_real:
        is_colour = recipe.color in ("rgb", "bgr")
        names = [name for name, (mean, _) in NORMALIZATIONS.items() if is_colour or len(mean) == 1]
        own = [n for n in names if mean_and_std(n, recipe.color) == (recipe.mean, recipe.std)]
        yield "normalization", _own_first(own[0] if own else AS_GUESSED, *names)
    if "color" in guessed:
        yield "color", _own_first(recipe.color, "rgb", "bgr")
    if "resize" in guessed or (recipe.size and spec.origin("resize", position) is Origin.DEFAULT):
        yield "resize", _own_first(recipe.resize, "stretch", "crop", "pad")
    # Half of the detectors' label files begin with a background that the model does not count.
    is_doubtful = spec.decoder.answer is Detections and spec.origin("labels") is not Origin.FILE
    is_guessed = any("labels" in guess.arguments for guess in spec.assumptions)
    if len(spec.decoder.class_names) > 1 and (is_guessed or is_doubtful):
        yield "label_offset", [0, 1, -1]


def _own_first(*values: str) -> list[str]:
    return list(dict.fromkeys(values))


def _with_settings(recipe: ImageRecipe, settings: dict[str, Any]) -> ImageRecipe:
    changes = {key: value for key, value in settings.items() if key in ("color", "resize")}
    if changes.get("resize", recipe.resize) != recipe.resize:
        changes["crop_fraction"] = None
    if (name := settings.get("normalization", "")) in NORMALIZATIONS:
        changes["mean"], changes["std"] = mean_and_std(name, changes.get("color", recipe.color))
    return attrs.evolve(recipe, **changes)
