"""One preprocessing for two exports: a guess gives way to what the other model knows better."""

from typing import Any

import attrs
import numpy as np

from litemirror._common.reports import format_numbers
from litemirror.inputs.kinds import ImageRecipe, SoundRecipe
from litemirror.measuring.running import MeasuredModel
from litemirror.tasks.inference import infer_task
from litemirror.tasks.spec import Guess, Origin
from litemirror_signatures.errors import LiteMirrorError

_WEAKEST_FIRST = (
    Origin.DEFAULT,
    Origin.FAMILY,
    Origin.EVIDENCE,
    Origin.BESIDE,
    Origin.DATA,
    Origin.FILE,
    Origin.USER,
)
_NORMALIZATION = ("mean", "std")

_Settings = dict[str, tuple[Origin, Any]]


def with_better_guesses(
    subject: MeasuredModel, other: MeasuredModel, other_role: str
) -> MeasuredModel:
    """The subject with the other's settings in place of its weaker guesses, if they fit it."""
    for position in range(min(len(subject.spec.inputs), len(other.spec.inputs))):
        kinds = {type(side.spec.inputs[position]) for side in (subject, other)}
        if kinds not in ({ImageRecipe}, {SoundRecipe}):
            continue
        if better := _better_settings(subject, other, position):
            subject = _with_settings(subject, position, better, other_role)
    return subject


def _better_settings(subject: MeasuredModel, other: MeasuredModel, position: int) -> dict[str, Any]:
    """What the user set is for both models already, or else is meant for one alone."""
    ours, theirs = _settings(subject, position), _settings(other, position)
    better = {}
    for key, (origin, value) in theirs.items():
        own_origin, _ = ours.get(key, (Origin.DEFAULT, None))
        is_stronger = _WEAKEST_FIRST.index(origin) > _WEAKEST_FIRST.index(own_origin)
        if is_stronger and origin is not Origin.USER:
            better[key] = value
    if not all(side.graph.inputs[position].is_real for side in (subject, other)):
        # A graph that takes plain integers normalizes them itself, which says nothing of its twin.
        better = {key: value for key, value in better.items() if key not in _NORMALIZATION}
    differing = {key for key in better if key not in ours or ours[key][1] != better[key]}
    if differing.intersection(_NORMALIZATION):
        differing.update(_NORMALIZATION)
    return {key: value for key, value in better.items() if key in differing}


def _settings(subject: MeasuredModel, position: int) -> _Settings:
    """With their origins. Pixels that go in as they are stand for what their scale makes them."""
    spec, recipe = subject.spec, subject.spec.inputs[position]
    values = spec.settings(position)
    settings = {key: (spec.origin(key, position), value) for key, value in values.items()}
    quantization = subject.graph.inputs[position].spec.quantization_parameters
    if isinstance(recipe, ImageRecipe) and recipe.mean is None and quantization:
        sources = {"user": Origin.USER, "metadata": Origin.FILE}
        origin = sources.get(recipe.normalization_source, Origin.EVIDENCE)
        mean = np.ravel(quantization.zero_point).tolist()
        std = np.ravel(np.reciprocal(quantization.scale)).tolist()
        settings |= {"mean": (origin, mean), "std": (origin, std)}
    return settings


def _with_settings(
    subject: MeasuredModel, position: int, settings: dict[str, Any], other_role: str
) -> MeasuredModel:
    task = subject.spec.to_dict()
    task["inputs"][position] |= settings
    try:
        changed = infer_task(subject.model, task, options=subject.options)
    except LiteMirrorError:  # The comparison then says that the two get different values.
        return subject
    if changed.inputs == subject.spec.inputs:
        return subject
    words = ", ".join(
        f"{key} {format_numbers(value) if isinstance(value, list) else value}"
        for key, value in settings.items()
    )
    message = (
        f"the model does not say how {subject.graph.inputs[position].label} is prepared; assumed "
        f"{words}, as for the {other_role}. If the two differ, set candidate_task."
    )
    guess = Guess(message, (*settings, "candidate_task"), position, settings)
    assumptions = (*changed.assumptions, guess)
    spec = attrs.evolve(subject.spec, inputs=changed.inputs, assumptions=assumptions)
    return attrs.evolve(subject, spec=spec)
