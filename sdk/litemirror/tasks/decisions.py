"""The one map from each setting of a task to its value, its origin and the reason for it."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from litemirror._common.reports import format_numbers, listed
from litemirror.tasks.origins import Origin

Place = tuple[int | None, str]
"""An input's position, or None for the decoder, and the key of one of its settings."""
RANGE_KEYS = ("mean", "std")
"""The settings that say an image's range together."""
_MAX_STORED_LENGTH = 200


@attrs.frozen
class Decision:
    """A setting's ``value`` as JSON data. The ``reason`` of a guess is its line in ``assumed``."""

    value: Any
    origin: Origin
    reason: str = ""


Decisions = Mapping[Place, Decision]


def without(decisions: Decisions, changed: Collection[Place]) -> dict[Place, Decision]:
    """The decisions that still hold once the ``changed`` settings have been set anew.

    One guess may cover an image's range, colour order and resizing. What is left of it is reworded.
    """
    kept = {place: decision for place, decision in decisions.items() if place not in changed}
    for (input, _), values in by_reason(guesses_among(decisions)).items():
        ended = {key for key in values if (input, key) in changed}
        if not ended:
            continue
        if ended.intersection(RANGE_KEYS):
            ended.update(RANGE_KEYS)
        left = {key: value for key, value in values.items() if key not in ended}
        reason = preprocessing_guess(f"input {input}", left)
        for key in values.keys() - left.keys():
            kept.pop((input, key), None)
        kept |= {(input, key): attrs.evolve(kept[input, key], reason=reason) for key in left}
    return kept


def guesses_among(decisions: Decisions) -> dict[Place, Decision]:
    return {place: decision for place, decision in decisions.items() if decision.origin.is_guess}


def by_reason(decisions: Decisions) -> dict[tuple[int | None, str], dict[str, Any]]:
    """The values by key, for each input and each reason that some of its settings share."""
    groups: dict[tuple[int | None, str], dict[str, Any]] = {}
    for (input, key), decision in decisions.items():
        groups.setdefault((input, decision.reason), {})[key] = decision.value
    return groups


def preprocessing_guess(label: str, values: Mapping[str, Any], reasons: Iterable[str] = ()) -> str:
    """The one line that owns up to these guessed ``values`` for the input of this ``label``."""
    others = {key: value for key, value in values.items() if key not in RANGE_KEYS}
    words = [v if isinstance(v, str) else f"{key} {v}" for key, v in others.items()]
    keywords = list(others)
    if "mean" in values and "std" in values:
        mean, std = (format_numbers(np.ravel(values[key]).tolist()) for key in RANGE_KEYS)
        words.insert(0, f"mean {mean} and std {std}")
        keywords.insert(0, "normalization (or mean and std)")
    if because := " and ".join(dict.fromkeys(reasons)):
        words.append(because)
    how = "normalized" if "mean" in values else "preprocessed"
    return (
        f"the model does not say how {label} is {how}; assumed {', '.join(words)}. "
        f"Set {listed(keywords)} as in its training."
    )


def stored_value(value: Any) -> Any:
    """The value as a task file repeats it, to notice an edit. A long one is only its checksum."""
    text = json.dumps(value, default=str)
    if len(text) <= _MAX_STORED_LENGTH:
        return value
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
