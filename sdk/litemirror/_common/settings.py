"""A setting is a field of a recipe or a decoder.

Its keyword, its key in a task file, its flag and its check all follow from that one declaration.
"""

from __future__ import annotations

import difflib
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror_signatures.errors import InvalidOptionError, wrong_option

MAX_COUNT = 1_000_000


def _plain(value: Any) -> Any:
    """Python's own numbers in place of NumPy's, and tuples in place of lists."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_plain, value)) if type(value) in (list, tuple) else value


@attrs.frozen
class Values:
    """What a setting takes: in words, as a test, and how a value that passes is kept.

    In generated code, ``enum`` names the type of ``choices`` if several settings share it, and a
    setting that ``is_per_channel`` is a list of floats even if it is one number.
    """

    expected: str
    accepts: Callable[[Any], object]
    convert: Callable[[Any], Any] = _plain
    choices: tuple[str, ...] = ()
    enum: str | None = None
    is_per_channel: bool = False


@attrs.frozen
class Flag:
    """A setting on the command line. Without a ``metavar`` it is a switch."""

    help: str
    metavar: str | None = None
    is_numeric: bool = False


@attrs.frozen
class Setting:
    values: Values
    is_optional: bool = False
    flag: Flag | None = None

    def checked(self, name: str, value: Any) -> Any:
        if value is None and self.is_optional:
            return None
        if not self.values.accepts(_plain(value)):
            raise wrong_option(name, self.values.expected, value)
        return self.values.convert(value)


def setting(values: Values, default: Any = None, flag: Flag | None = None) -> Any:
    """A field that checks its value. Where the default is None, None is taken too."""
    declared = Setting(values, default is None, flag)
    converter = attrs.Converter(_checked_field, takes_field=True)
    return attrs.field(default=default, converter=converter, metadata={Setting: declared})


def derived_setting(values: Values, derive: Callable[[Any], Any], flag: Flag) -> Any:
    """A setting that inference turns into other fields, from which it follows again."""
    return attrs.field(
        default=attrs.Factory(derive, takes_self=True),
        init=False,
        eq=False,
        repr=False,
        metadata={Setting: Setting(values, flag=flag)},
    )


def settings_of(owner: type) -> Mapping[str, Setting]:
    """A class's settings by name, in the order of its fields."""
    fields = attrs.fields(owner)
    return {field.name: field.metadata[Setting] for field in fields if Setting in field.metadata}


def checked_settings(owner: type, data: object, what: str) -> dict[str, Any]:
    """Some of a class's settings from an untrusted object, which messages call ``what``."""
    settings = settings_of(owner)
    given = check_keys(data, settings, what)
    return {name: settings[name].checked(name, value) for name, value in given.items()}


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


def checked_list(fields: Mapping[str, Any], key: str, kind: Any, expected: str) -> Sequence[Any]:
    """The list under a key of an untrusted object, whose items must be of one ``kind``."""
    items = fields.get(key, ())
    if not isinstance(items, list | tuple) or not all(isinstance(item, kind) for item in items):
        raise InvalidOptionError(f"{key} must be a list of {expected}")
    return items


def _checked_field(value: Any, field: attrs.Attribute[Any]) -> Any:
    return field.metadata[Setting].checked(field.name, value)


def one_of(*choices: str, enum: str | None = None) -> Values:
    return Values(f"one of {', '.join(choices)}", choices.__contains__, choices=choices, enum=enum)


def whole_number(least: int = 0, most: int = MAX_COUNT) -> Values:
    def accepts(value: object) -> bool:
        return type(value) is int and least <= value <= most

    return Values(f"a whole number from {least} to {most}", accepts)


def is_number(value: object) -> bool:
    if type(value) is int:
        return abs(value) < 2**53
    return isinstance(value, float) and math.isfinite(value)


def is_list(value: object, accepts: Callable[[Any], object]) -> bool:
    return isinstance(value, tuple) and all(map(accepts, value))


def numbers_in(value: object) -> NDArray[Any]:
    """A number or a list of them as one row. It is empty if float32 cannot hold them all."""
    try:
        numbers = np.ravel(np.asarray(value))
    except ValueError:
        return np.empty(0)
    is_real = numbers.dtype.kind in "iuf"
    return numbers if is_real and (abs(numbers) <= np.finfo(np.float32).max).all() else np.empty(0)


def as_floats(value: object) -> tuple[float, ...]:
    return tuple(map(float, numbers_in(value)))


COUNT = whole_number()
NUMBER = Values("a number", is_number, float)
FRACTION = Values("a number from 0 to 1", lambda value: is_number(value) and 0 <= value <= 1, float)
BOOL = Values("True or False", lambda value: isinstance(value, bool))
TEXT = Values("a text", lambda value: isinstance(value, str))
