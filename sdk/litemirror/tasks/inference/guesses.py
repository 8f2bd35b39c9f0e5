"""The one short guess about an image input, and what is left of a guess once a user edits it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from litemirror._common.assumptions import Assumption
from litemirror._common.reports import format_numbers
from litemirror.tasks.spec import Guess

PREPARATION_PARTS = {"normalization": ("mean", "std"), "color": ("color",), "resize": ("resize",)}
"""The keyword that settles each part of an image's preprocessing, and the settings in it."""


def preprocessing_guess(
    label: str, values: Mapping[str, Any], reasons: Iterable[str] = ()
) -> Assumption:
    words = [values[key] for key in ("color", "resize") if key in values]
    if "mean" in values:
        mean, std = (format_numbers(np.ravel(values[key]).tolist()) for key in ("mean", "std"))
        words.insert(0, f"mean {mean} and std {std}")
    parts = [part for part, keys in PREPARATION_PARTS.items() if keys[0] in values]
    if because := " and ".join(dict.fromkeys(reasons)):
        words.append(because)
    how = "normalized" if "mean" in values else "prepared"
    advice = _listed(parts).replace("normalization", "normalization (or mean and std)")
    message = (
        f"the model does not say how {label} is {how}; assumed {', '.join(words)}. "
        f"Set {advice} as in its training."
    )
    return Assumption(message, tuple(dict.fromkeys([*values, *parts])))


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def still_guessed(guess: Guess, settings: Mapping[str, Any]) -> Guess | None:
    """A guess is over when its setting changes. One about preprocessing ends part by part."""
    changed = {key for key, value in guess.values.items() if settings.get(key) != value}
    return without(guess, changed) if changed else guess


def without(guess: Guess, settled: set[str]) -> Guess | None:
    """The parts of an image's preprocessing that are still guessed, if there are any."""
    open_parts = [keys for keys in PREPARATION_PARTS.values() if settled.isdisjoint(keys)]
    values = {key: guess.values[key] for keys in open_parts for key in keys if key in guess.values}
    if guess.input is None or not values or ("mean" in values) != ("std" in values):
        return None
    left = preprocessing_guess(f"input {guess.input}", values)
    return Guess(left.message, left.arguments, guess.input, values)
