"""The fields of a task file's parts. Each checks its value, since task files are untrusted."""

from __future__ import annotations

import difflib
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from litemirror_signatures.errors import InvalidOptionError

MAX_COUNT = 1_000_000


def setting(default: Any, expected: str, accepts: Callable[[Any], bool]) -> Any:
    """A field that takes what ``accepts`` does. Where the default is None, None is taken too."""

    def validate(owner: object, field: attrs.Attribute[Any], value: Any) -> None:
        if not (value is default is None or accepts(value)):
            raise InvalidOptionError(f"{field.name} must be {expected}; got {reprlib.repr(value)}")

    return attrs.field(default=default, converter=_frozen, validator=validate)


def count(default: int | None, least: int = 0) -> Any:
    expected = f"a whole number from {least} to {MAX_COUNT}"
    return setting(default, expected, lambda value: is_count(value, least))


def number(default: float | None) -> Any:
    return setting(default, "a number", is_number)


def share(default: float) -> Any:
    return setting(default, "a number from 0 to 1", lambda v: is_number(v) and 0 <= v <= 1)


def flag(default: bool) -> Any:
    return setting(default, "true or false", lambda value: isinstance(value, bool))


def choice(default: str, *others: str) -> Any:
    choices = (default, *others)
    return setting(default, f"one of {', '.join(choices)}", lambda value: value in choices)


def label_list() -> Any:
    """A label for each class, which is empty for a class that has none."""
    return setting((), "a list of texts", lambda value: is_list(value, _is_text))


def is_count(value: object, least: int = 0) -> bool:
    return type(value) is int and least <= value <= MAX_COUNT


def is_number(value: object) -> bool:
    if type(value) is int:
        return abs(value) < 2**53
    return type(value) is float and math.isfinite(value)


def is_list(value: object, accepts: Callable[[Any], bool]) -> bool:
    return isinstance(value, tuple) and all(map(accepts, value))


def check_keys(data: object, known: Iterable[str], what: str) -> Mapping[str, Any]:
    """``data``, once it is known to be a JSON object with no other keys than the ``known``."""
    if not isinstance(data, Mapping):
        raise InvalidOptionError(f"{what} must be an object with keys; got {reprlib.repr(data)}")
    names = sorted(known)
    for key in data:
        if key not in names:
            near = difflib.get_close_matches(str(key)[:100], names, 1)
            advice = f"did you mean {near[0]!r}?" if near else f"its keys are {', '.join(names)}"
            raise InvalidOptionError(f"{what} has the unknown key {reprlib.repr(key)}; {advice}")
    return data


def checked_values(owner: type, data: object, what: str) -> dict[str, Any]:
    """Some of the fields of the attrs class ``owner``, converted and checked as it would."""
    fields: dict[str, Any] = attrs.fields_dict(owner)
    values = {}
    for key, value in check_keys(data, fields, what).items():
        field = fields[key]
        values[key] = field.converter(value)
        if field.validator:
            field.validator(None, field, values[key])
    return values


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _is_text(value: object) -> bool:
    return isinstance(value, str)
