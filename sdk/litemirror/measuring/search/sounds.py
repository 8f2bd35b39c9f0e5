"""The features that the audio's model may have been trained on: each style, and each gain."""

import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from litemirror._mirror.graph_info import TensorInfo
from litemirror.inputs.audio.features.settings import STYLES, Features
from litemirror.inputs.audio.features.shapes import tensor_shape
from litemirror.inputs.audio.features.styles import resolved, restyled
from litemirror.inputs.audio.recipe import SoundRecipe
from litemirror.inputs.files.folders import list_files
from litemirror.inputs.files.sources import SOUND_SUFFIXES, suffix_of
from litemirror.measuring.search.candidates import Candidate
from litemirror.model import Model
from litemirror.tasks.inference import TaskSource, first_input_keywords
from litemirror.tasks.inference.inputs.audio import takes_audio
from litemirror.tasks.inference.inputs.features import starting_settings
from litemirror_signatures.errors import FileError, InvalidOptionError

_GAINS = (1.0, "max", 32768.0)
_WINDOW_MILLISECONDS = (25, 30, 40)
_HIGHEST_USUAL_RATE = 22050
"""A recording with a higher rate has most likely been resampled for training."""
_MAX_MFCCS = 40


@attrs.frozen
class TypicalSound:
    rate: int
    seconds: float


def typical_sound(data: object) -> TypicalSound | None:
    """The longest of a folder's first few files, if most of those are sounds."""
    from litemirror.inputs.audio.samples import open_sound  # Its libraries are slow to import.

    if not isinstance(data, str | os.PathLike) or not os.path.isdir(data):
        return None
    paths, sounds = list_files(os.fsdecode(data))[:10], []
    for path in (path for path in paths if suffix_of(path) in SOUND_SUFFIXES):
        try:
            with open_sound(path, None) as sound:
                sounds.append(TypicalSound(sound.rate, sound.frames / sound.rate))
        except FileError:  # The search itself will name it.
            continue
    return max(sounds, key=lambda sound: sound.seconds) if 2 * len(sounds) > len(paths) else None


def open_settings(
    model: Model, task: TaskSource, keywords: Mapping[str, Any], sound: TypicalSound
) -> dict[str, Any]:
    """Settings to start from, for a model that takes features of which nothing is known."""
    graph, given = first_input_keywords(model, task, keywords.get("signature"))
    if not graph.inputs:
        return {}
    tensor = graph.inputs[0]
    given |= {key: value for key, value in keywords.items() if value is not None}
    is_waveform = given.get("waveform") or takes_audio(graph, tensor)
    if is_waveform or given.get("features") is not None:
        return {}
    rate = given.get("sample_rate") or (sound.rate if sound.rate <= _HIGHEST_USUAL_RATE else None)
    settings = starting_settings(tensor, rate) or {}
    return {key: value for key, value in settings.items() if given.get(key) is None}


def sound_candidates(
    recipe: SoundRecipe, tensor: TensorInfo, sound: TypicalSound | None, is_open: bool
) -> list[Candidate]:
    """The first is the task as it stands. One that ``is_open`` also varies its window and kind."""
    own, rate = recipe.features, recipe.sample_rate
    assert own and rate
    length = recipe.frames or (round(sound.seconds * rate) if sound else None)
    choices = dict(_choices(own, rate, is_open))
    candidates = []
    for row in itertools.product(*choices.values()):
        settings = dict(zip(choices, row, strict=True))
        is_own = all(getattr(own, key) == value for key, value in settings.items())
        variants = [own] if is_own else _variants(own, settings, rate, length, is_open)
        fitting = (variant for variant in variants if tensor_shape(variant, length, tensor.shape))
        if features := next(fitting, own if is_own else None):
            candidates.append(Candidate(attrs.evolve(recipe, features=features), 0, settings))
    return candidates


def _choices(own: Features, rate: int, is_open: bool) -> Iterator[tuple[str, list[Any]]]:
    yield "style", list(dict.fromkeys([own.style, *STYLES]))
    if "gain" not in own.chosen:
        yield "gain", list(_GAINS)
    if is_open and own.kind != "spectrogram" and own.bands <= _MAX_MFCCS:
        yield "kind", list(dict.fromkeys([own.kind, "mfcc", "mel"]))
    if is_open and own.kind != "spectrogram" and "win_length" in own.chosen:
        lengths = (rate * milliseconds // 1000 for milliseconds in _WINDOW_MILLISECONDS)
        yield "win_length", list(dict.fromkeys([own.win_length, *lengths]))


def _variants(
    own: Features, settings: Mapping[str, Any], rate: int, length: int | None, is_open: bool
) -> Iterator[Features]:
    """The style as it is, and then bent to give as many frames as the task's own."""
    chosen = {**own.chosen, **settings, "style": own.style}
    if is_open and own.kind != "spectrogram":
        is_mfcc = chosen["kind"] == "mfcc"
        chosen |= {"n_mfcc": own.bands} if is_mfcc else {"n_mels": own.bands, "log": own.log}
        if is_mfcc:  # Each style has its own logarithm for those.
            chosen.pop("log", None)
    bendings: list[dict[str, Any]] = [{}, {"padding": own.padding}]
    if length and not own.pool:
        bendings.append({"frames": own.frames or own.frame_count(length)})
    for bending in bendings:
        try:
            yield restyled(resolved(chosen | bending, rate), settings["style"], rate)
        except InvalidOptionError:  # It has fewer mel bands than there are coefficients, say.
            return
