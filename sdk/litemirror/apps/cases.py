"""The cases of a generated test: the user's inputs, in the forms in which the app has them."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from litemirror._mirror.graph_info import GraphInfo, TensorInfo
from litemirror._mirror.values import to_floats
from litemirror.inputs.image.crops import Crop
from litemirror.inputs.image.frames import CameraFrame
from litemirror.inputs.kinds import ImageRecipe, PreparedInput, Recipe, SoundRecipe, TextRecipe
from litemirror.inputs.layouts import waveform_layout
from litemirror.inputs.text.tokens import read_text
from litemirror.tasks.session import Session
from litemirror.tasks.spec import TaskSpec
from litemirror_signatures.data_type import DataType
from litemirror_signatures.errors import InvalidInputCountError, InvalidInputTypeError

MAX_CASES = 100
MAX_WINDOWS = 8
"""Of one sound, for a model with state. Without state, its first window is enough."""
_CAMERA_SIZE = 320, 240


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


Sources = Mapping[int, Source]
"""Those of one case, by the inputs' positions."""


def has_state(graph: GraphInfo, spec: TaskSpec) -> bool:
    return bool(spec.state) or graph.model.is_stateful


def read_sources(session: Session, inputs: Any) -> list[Sources]:
    """``inputs`` are as for ``record_golden``, or empty."""
    if isinstance(inputs, list | tuple) and not inputs:
        return []
    cases = list(itertools.islice(_all_sources(session, inputs), MAX_CASES + 1))
    if len(cases) > MAX_CASES:
        raise InvalidInputCountError(
            f"a generated test takes at most {MAX_CASES} cases; give a few typical inputs"
        )
    for position, tensor in session.cases.tensors.items():
        if len({type(case[position].prepared.recipe) for case in cases}) > 1:
            raise InvalidInputTypeError(
                f"the sources for {tensor.label} are of several kinds, but the class can take only "
                "one; give only pictures, only sounds, only texts or only arrays"
            )
    return cases


def recipes_for(session: Session, cases: Sequence[Sources]) -> dict[int, Recipe | None]:
    """The spec's recipes, unless the cases show that an input takes another kind of source."""
    recipes = {}
    for position in session.cases.tensors:
        planned = _with_rate(session.spec.inputs[position])
        used = _with_rate(cases[0][position].prepared.recipe) if cases else planned
        recipes[position] = planned if type(used) is type(planned) else used
    return recipes


def nv12_frame(photo: Image.Image) -> tuple[bytes, CameraFrame, tuple[int, int]]:
    """The photo on its side at a camera's size: the bytes, the upright frame, and that size."""
    width, height = _CAMERA_SIZE
    levels = np.asarray(photo.rotate(90, expand=True).resize(_CAMERA_SIZE).convert("YCbCr"))
    luma, chroma = levels[..., 0].tobytes(), levels[::2, ::2, 1:].tobytes()
    frame = CameraFrame.yuv420(
        luma, chroma, chroma[1:], width, height, uv_pixel_stride=2, rotation=90
    )
    return luma + chroma, frame, _CAMERA_SIZE


def _with_rate(recipe: Recipe | None) -> Recipe | None:
    """Without a rate, nothing says that an input is audio, and it takes plain values."""
    return None if isinstance(recipe, SoundRecipe) and not recipe.sample_rate else recipe


def _all_sources(session: Session, inputs: Any) -> Iterator[Sources]:
    is_sequence = has_state(session.graph, session.spec)
    for case in session.cases.many(inputs):
        feeds = session.feeds(case) if is_sequence else [session.prepare(case)]
        for feed in itertools.islice(feeds, MAX_WINDOWS):
            yield {
                at: _source(case[at], feed.prepared[at], session.graph.inputs[at]) for at in case
            }


def _source(given: Any, prepared: PreparedInput, tensor: TensorInfo) -> Source:
    """A path or a text is its own origin, so that the manifest can name it."""
    origin = given if isinstance(given, str | os.PathLike) else prepared
    match prepared.recipe:
        case ImageRecipe(color=color):
            photo, crops = prepared.placements[0].photo(), _crops(given)
            if color == "rgba":  # The photo's file may have alpha, which no frame has.
                opaque: Any = photo
                for crop in crops:
                    opaque = attrs.evolve(crop, source=opaque)
                origin = prepared = prepared.recipe.apply(opaque, tensor)
            return Source(photo.convert("RGBA").tobytes(), prepared, origin, crops)
        case TextRecipe():
            return Source(read_text(given).encode(), prepared, origin)
        case SoundRecipe() if prepared.samples is not None:
            return Source(prepared.samples.tobytes(), prepared, prepared)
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
