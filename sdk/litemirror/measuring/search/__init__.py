"""``search_task``: settling a task's guesses on labelled data."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import attrs
import numpy as np

from litemirror._mirror.bundles import load_task_model
from litemirror.inputs.kinds import ImageRecipe, SoundRecipe
from litemirror.measuring.evaluation import PathLike, scorer_for
from litemirror.measuring.evaluation.class_scorer import Z_95
from litemirror.measuring.running import MeasuredModel
from litemirror.measuring.search import sounds
from litemirror.measuring.search.candidates import Candidate, candidates_for
from litemirror.measuring.search.race import Entrant, run_race
from litemirror.measuring.search.report import TaskSearch, Trial
from litemirror.model import Model, ModelSource
from litemirror.options import InterpreterOptions
from litemirror.tasks.inference import TaskSource, given_task, infer_task
from litemirror.tasks.inference.guesses import PREPARATION_PARTS, without
from litemirror.tasks.spec import Guess, Origin, TaskSpec
from litemirror_signatures.errors import FileError, InvalidOptionError


def search_task(
    model: ModelSource,
    data: PathLike,
    task: TaskSource = None,
    *,
    executor: Executor | None = None,
    options: InterpreterOptions | None = None,
    images: PathLike | None = None,
    **settings: Any,
) -> TaskSearch:
    """Try what the task has guessed: the range, the colour order, the resizing, a label offset.

    On sounds, it tries the styles of features. The arguments are those of ``evaluate``. What
    the data cannot decide stays a guess.

    >>> import litemirror as lm
    >>> search = lm.search_task(lm.example_path("digits.tflite"), lm.example_path("digits"))
    >>> search.trials[0].accuracy
    0.985
    """
    loaded = load_task_model(model)
    sound = sounds.typical_sound(data)
    started = sounds.open_settings(loaded, task, settings, sound) if sound else {}
    spec = _first_guess(loaded, task, settings | started | {"options": options})
    subject, position = (
        MeasuredModel(loaded, spec, options or InterpreterOptions()),
        _position(spec),
    )
    scorer = scorer_for(subject, data, images)
    recipe, tensor = spec.inputs[position], subject.graph.inputs[position]
    if isinstance(recipe, SoundRecipe):
        candidates = sounds.sound_candidates(recipe, tensor, sound, is_open=bool(started))
    else:
        candidates = candidates_for(spec, position, tensor)
    scored = attrs.evolve(subject, spec=attrs.evolve(spec, decoder=scorer.decoder))
    entrants, failed = run_race(scored, position, candidates, scorer, executor)

    unmoved = next(entrant for entrant in entrants if not entrant.candidate.label_offset)
    if isinstance(recipe, SoundRecipe) and not started and not sounds.has_guessed_features(spec):
        unmoved = next(entrant for entrant in entrants if entrant.candidate is candidates[0])
    if not entrants[0].beats(unmoved):  # Chance alone must not move anyone's labels or features.
        entrants = [unmoved, *(entrant for entrant in entrants if entrant is not unmoved)]
    best = entrants[0]
    rivals = {part: found for part in best.candidate.settings if (found := _rivals(entrants, part))}
    if isinstance(recipe, SoundRecipe):
        spec = sounds.with_features(spec, position, best.candidate, list(rivals), list(started))
    else:
        settled = best.candidate.settings.keys() - rivals.keys()
        spec = _with_candidate(spec, position, best.candidate, settled)
    return TaskSearch(
        spec=spec,
        trials=tuple(_trial(entrant, best) for entrant in entrants),
        undecided=tuple(rivals),
        failed=tuple(failed),
        notes=tuple(_notes(best, rivals)),
    )


def _position(spec: TaskSpec) -> int:
    """That of the input whose preprocessing is searched."""
    if spec.then:
        raise InvalidOptionError("a task of two stages cannot be searched; search each model alone")
    for position, recipe in enumerate(spec.inputs):
        has_features = isinstance(recipe, SoundRecipe) and recipe.features
        is_lone = len(spec.inputs) - len(spec.state) == 1
        if is_lone and (has_features or isinstance(recipe, ImageRecipe)):
            return position
    raise InvalidOptionError(
        "only a task whose one input is a photo, or a sound's features, can be searched"
    )


def _first_guess(model: Model, task: TaskSource, settings: dict[str, Any]) -> TaskSpec:
    """Labels that are one too few or too many are no error here, since the data can place them."""
    try:
        return infer_task(model, task, **settings)
    except InvalidOptionError as error:
        if error.arguments != ("labels",):
            raise
        keyword = given_task({"decoder": {"labels": settings.get("labels")}}, model)
        labels = keyword.over(given_task(task, model)).decoder.get("labels", ())
        for fitted in ["", *labels], list(labels[1:]):
            settings["labels"] = fitted
            with contextlib.suppress(InvalidOptionError):
                spec = infer_task(model, task, **settings)
                message = "the labels are one off; assumed that only one side has a background."
                guess = Guess(message, ("labels",), None, {"labels": fitted})
                return attrs.evolve(spec, assumptions=(*spec.assumptions, guess))
        raise


def _rivals(entrants: Sequence[Entrant], part: str) -> list[Any]:
    """The other values of a part, whose best trials the data cannot tell from the winner."""
    best_by_value: dict[Any, Entrant] = {}
    for entrant in entrants:
        best_by_value.setdefault(entrant.candidate.settings[part], entrant)
    winner = entrants[0]
    others = list(best_by_value.items())[1:]
    return [value for value, entrant in others if not winner.beats(entrant)]


def _trial(entrant: Entrant, best: Entrant) -> Trial:
    """The interval of an mAP is estimated from how much the images differ."""
    count, settings = len(entrant.merits), entrant.candidate.settings
    try:
        found = entrant.scorer.evaluation()
    except FileError:  # Its few photos have no box to find.
        if entrant is best:
            raise
        return Trial(settings, count, None, 0.0, (0.0, 1.0), is_worse=False)
    precision = found.mean_average_precision or 0
    margin = Z_95 * float(np.std(entrant.merits)) / math.sqrt(count) if count > 1 else 1
    interval = found.accuracy_interval or (max(precision - margin, 0), min(precision + margin, 1))
    scores = found.accuracy, found.mean_average_precision
    return Trial(settings, count, *scores, interval, best.beats(entrant))


def _notes(best: Entrant, rivals: dict[str, list[Any]]) -> Iterator[str]:
    if not best.candidate.settings:
        yield "the task has no guess that a search can try"
    for part, values in rivals.items():
        others = " or ".join(map(str, values))
        own = best.candidate.settings[part]
        yield f"the data cannot tell {part} {own} from {others}, so that is still a guess"


def _with_candidate(spec: TaskSpec, position: int, best: Candidate, settled: set[str]) -> TaskSpec:
    assert isinstance(best.recipe, ImageRecipe)
    recipe, decoder = attrs.evolve(best.recipe, assumptions=()), spec.decoder
    if "normalization" in settled:
        recipe = attrs.evolve(recipe, normalization_source="user")
    if offset := best.label_offset:
        labels = ("", *decoder.class_names, "")[1 + offset :][: len(decoder.class_names)]
        changes: dict[str, Any] = {"labels": labels}
        decoder = attrs.evolve(decoder, **changes)
    inputs = (*spec.inputs[:position], recipe, *spec.inputs[position + 1 :])
    found = attrs.evolve(spec, inputs=inputs, decoder=decoder)

    origins = dict(spec.origins)
    for part in best.settings:
        at = position if part in PREPARATION_PARTS else None
        for key in PREPARATION_PARTS.get(part, ["labels"]):
            value = found.settings(at)[key]
            if part in settled or value != spec.settings(at).get(key):
                origins[at, key] = Origin.DATA, value
    guesses = [_after_search(guess, found, settled) for guess in spec.assumptions]
    return attrs.evolve(found, origins=origins, assumptions=tuple(filter(None, guesses)))


def _after_search(guess: Guess, found: TaskSpec, settled: set[str]) -> Guess | None:
    """What is left of a guess, with the values that did best."""
    values = {key: found.settings(guess.input).get(key) for key in guess.values}
    if guess.input is None:
        is_over = "label_offset" in settled and "labels" in values
        return None if is_over else attrs.evolve(guess, values=values)
    keys = {key for part in settled for key in PREPARATION_PARTS.get(part, ())}
    if values == guess.values and keys.isdisjoint(values):
        return guess
    return without(attrs.evolve(guess, values=values), keys)
