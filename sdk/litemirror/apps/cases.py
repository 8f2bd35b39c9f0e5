"""The cases of a generated test: the user's inputs, in the forms in which the app has them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror._core.graph_info import TensorInfo
from litemirror._core.values import to_floats
from litemirror.golden.cases import GivenCase, given_cases
from litemirror.inputs.crops import Crop
from litemirror.inputs.loading import PreparedInput, prepare
from litemirror.inputs.recipes import ImageRecipe, Recipe, SoundRecipe, TextRecipe
from litemirror.inputs.recipes.sound import waveform_layout
from litemirror.inputs.texts import read_text
from litemirror.tasks.pipeline import Pipeline
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidInputCountError, InvalidInputTypeError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_CASES = 100
MAX_WINDOWS = 8
"""Of one sound, for a model with state. Without state, its first window is enough."""


@attrs.frozen(eq=False)
class Source:
    """One input of a case. ``data`` is what the app starts from, and ``prepared`` what it makes.

    ``data`` has RGBA pixels, float32 samples, UTF-8 text or the tensor's own values. ``origin`` is
    what the golden folder is recorded from. ``crops`` are applied to the pixels in their order.
    """

    data: bytes
    prepared: PreparedInput
    origin: object
    crops: tuple[Crop, ...] = ()


Case = Mapping[int, Source]
"""By the inputs' positions."""


def has_state(pipeline: Pipeline) -> bool:
    return bool(pipeline.spec.state) or pipeline.graph.model.is_stateful


def read_cases(pipeline: Pipeline, inputs: Any) -> list[Case]:
    """``inputs`` are as for ``record_golden``, or a tuple of cases, or empty."""
    if isinstance(inputs, list | tuple):
        if not inputs:
            return []
        inputs = list(inputs)
    given = _first_windows(given_cases(inputs, pipeline, has_state(pipeline)))
    cases: list[Case] = [
        {position: _source(pipeline, case, position) for position in case.sources}
        for case in itertools.islice(given, MAX_CASES + 1)
    ]
    if len(cases) > MAX_CASES:
        raise InvalidInputCountError(
            f"a generated test takes at most {MAX_CASES} cases; give a few typical inputs"
        )
    for tensor in pipeline.given_inputs:
        if len({type(case[tensor.position].prepared.recipe) for case in cases}) > 1:
            raise InvalidInputTypeError(
                f"the sources for {tensor.label} are of several kinds, but the class can take only "
                "one; give only pictures, only sounds, only texts or only arrays"
            )
    return cases


def recipes_for(pipeline: Pipeline, cases: Sequence[Case]) -> dict[int, Recipe | None]:
    """The spec's recipes, unless the cases show that an input takes another kind of source."""
    recipes = {}
    for tensor in pipeline.given_inputs:
        planned = _with_rate(pipeline.spec.inputs[tensor.position])
        used = _with_rate(cases[0][tensor.position].prepared.recipe) if cases else planned
        recipes[tensor.position] = planned if type(used) is type(planned) else used
    return recipes


def _with_rate(recipe: Recipe | None) -> Recipe | None:
    """Without a rate, nothing says that an input is a sound, and it takes plain values."""
    return None if isinstance(recipe, SoundRecipe) and not recipe.sample_rate else recipe


def _first_windows(cases: Iterator[GivenCase]) -> Iterator[GivenCase]:
    window = 0
    for case in cases:
        window = window + 1 if case.feed.start else 0
        if window < MAX_WINDOWS:
            yield case


def _source(pipeline: Pipeline, case: GivenCase, position: int) -> Source:
    """A path or a text is its own origin, so that the manifest can name it."""
    given, prepared = case.sources[position], case.feed.prepared[position]
    tensor = pipeline.graph.inputs[position]
    origin = given if isinstance(given, str | os.PathLike) else prepared
    match prepared.recipe:
        case ImageRecipe(color=color):
            photo, crops = prepared.placements[0].photo(), _crops(given)
            if color == "rgba":  # The photo's file may have alpha, which no frame has.
                opaque: Any = photo
                for crop in crops:
                    opaque = attrs.evolve(crop, source=opaque)
                origin = prepared = prepare(opaque, pipeline.graph, tensor, prepared.recipe)
            return Source(photo.convert("RGBA").tobytes(), prepared, origin, crops)
        case TextRecipe():
            return Source(read_text(given).encode(), prepared, origin)
        case SoundRecipe(sample_rate=rate):
            values = _samples(prepared.array, tensor) if rate else prepared.array
            return Source(values.tobytes(), prepared, prepared)
    return Source(prepared.array.tobytes(), prepared, origin)


def _crops(source: object) -> tuple[Crop, ...]:
    return (*_crops(source.source), source) if isinstance(source, Crop) else ()


def _samples(window: NDArray[Any], tensor: TensorInfo) -> NDArray[np.float32]:
    """The interleaved samples that give this tensor."""
    samples: NDArray[np.float32]
    if tensor.data_type is DataType.INT16 and not tensor.spec.quantization_parameters:
        samples = (window / 32768).astype(np.float32)
    else:
        samples = to_floats(window, tensor.spec, tensor.label)
    layout = waveform_layout(tensor)
    return samples.reshape(layout.channels, -1).T if layout.channels_first else samples
