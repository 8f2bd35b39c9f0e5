"""The cases of a generated test: the user's inputs, in the forms in which the app has them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror.inputs.crops import Crop
from litemirror.inputs.loading import PreparedInput
from litemirror.inputs.recipes import ImageRecipe, Recipe, SoundRecipe, TextRecipe
from litemirror.inputs.recipes.sound import waveform_layout
from litemirror.inputs.sounds import sound_windows
from litemirror.inputs.texts import read_text
from litemirror.tasks.pipeline import Pipeline
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidInputTypeError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_WINDOWS = 8
"""Of one sound. They follow one another, so that the state between them is tested too."""


@attrs.frozen(eq=False)
class Source:
    """One input of a case. ``data`` is what the app starts from, and ``prepared`` what it makes.

    ``data`` has RGBA pixels, float32 samples, UTF-8 text or the tensor's own values. ``crops`` are
    applied to the pixels in their order. ``origin`` is what the golden folder is recorded from.
    """

    data: bytes
    prepared: PreparedInput
    origin: Any
    crops: tuple[Crop, ...] = ()


Case = Mapping[int, Source]
"""By the inputs' positions."""


def read_cases(pipeline: Pipeline, inputs: Any) -> list[Case]:
    """``inputs`` is a list of cases, or one. A case is a source, or a tuple or mapping of them."""
    cases = [case for given in _listed(pipeline, inputs) for case in _cases_of(pipeline, given)]
    for tensor in pipeline.given_inputs:
        recipes = [case[tensor.position].prepared.recipe for case in cases]
        if len({type(recipe) for recipe in recipes}) > 1:
            raise InvalidInputTypeError(
                f"the sources for {tensor.label} are of several kinds, but the class can take only "
                "one; give only pictures, only sounds, only texts or only arrays"
            )
    return cases


def recipes_for(pipeline: Pipeline, cases: Sequence[Case]) -> dict[int, Recipe | None]:
    """The spec's recipes, unless the cases show that an input takes another kind of source."""
    recipes = {}
    for tensor in pipeline.given_inputs:
        planned = _planned(pipeline, tensor)
        used = cases[0][tensor.position].prepared.recipe if cases else planned
        recipes[tensor.position] = planned if type(used) is type(planned) else used
    return recipes


def _planned(pipeline: Pipeline, tensor: TensorInfo) -> Recipe | None:
    """Without a rate, nothing says that an input is a sound, and it takes plain values."""
    recipe = pipeline.spec.inputs[tensor.position]
    return None if isinstance(recipe, SoundRecipe) and not recipe.sample_rate else recipe


def _listed(pipeline: Pipeline, inputs: Any) -> Sequence[Any]:
    if not isinstance(inputs, list | tuple):
        return [inputs]
    are_cases = all(isinstance(item, list | tuple | Mapping) for item in inputs)
    return inputs if are_cases or len(pipeline.given_inputs) == 1 else [inputs]


def _cases_of(pipeline: Pipeline, given: Any) -> Iterator[Case]:
    """One case, or for a lone sound one for each of its first windows."""
    tensors = pipeline.given_inputs
    if isinstance(given, Mapping):
        named = {pipeline.graph.input(name).position: source for name, source in given.items()}
        given = tuple(named[position] for position in sorted(named))
    elif not isinstance(given, tuple) and (len(tensors) == 1 or not isinstance(given, list)):
        given = (given,)
    recipe = _planned(pipeline, tensors[0])
    if len(given) == 1 and isinstance(recipe, SoundRecipe) and pipeline.is_sound(given[0]):
        windows = itertools.islice(_windows(given[0], tensors[0], recipe), MAX_WINDOWS)
        yield from ({tensors[0].position: window} for window in windows)
        return
    prepared = pipeline.prepare(given).prepared
    sources = itertools.cycle(given)  # One text may serve several inputs.
    yield {t.position: _source(next(sources), t, prepared[t.position]) for t in tensors}


def _source(given: Any, tensor: TensorInfo, prepared: PreparedInput) -> Source:
    match prepared.recipe:
        case ImageRecipe():
            return _picture(given, tensor, prepared)
        case SoundRecipe():
            return next(_windows(given, tensor, prepared.recipe))
        case TextRecipe():
            return Source(read_text(given).encode(), prepared, given)
    return Source(prepared.array.tobytes(), prepared, given if _is_path(given) else prepared.array)


def _picture(given: Any, tensor: TensorInfo, prepared: PreparedInput) -> Source:
    """The upright pixels, without their alpha, which a frame lacks."""
    photo = prepared.placements[0].photo()
    crops: list[Crop] = []
    source = given
    while isinstance(source, Crop):
        crops.insert(0, source)
        source = source.source
    return Source(photo.convert("RGBA").tobytes(), prepared, given, tuple(crops))


def _windows(sound: Any, tensor: TensorInfo, recipe: SoundRecipe) -> Iterator[Source]:
    floats = attrs.evolve(tensor.spec, data_type=DataType.FLOAT32, quantization_parameters=None)
    sample_windows = sound_windows(sound, recipe, attrs.evolve(tensor, spec=floats))
    tensor_windows = sound_windows(sound, recipe, tensor)
    for (_, samples), (_, array) in zip(sample_windows, tensor_windows, strict=True):
        prepared = PreparedInput(array, recipe)
        yield Source(_interleaved(samples, tensor).tobytes(), prepared, prepared)


def _interleaved(samples: NDArray[Any], tensor: TensorInfo) -> NDArray[np.float32]:
    layout = waveform_layout(tensor)
    return samples.reshape(layout.channels, -1).T if layout.channels_first else samples


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)
