"""The expressions that generated code is made of, in no particular language.

Python's own None, bools, ints, floats, strings and lists stand for their literals.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias
from urllib.parse import quote

import attrs
import numpy as np


@attrs.frozen
class Code:
    """Text that is code already, such as a variable's name."""

    text: str


@attrs.frozen
class Float32:
    """A ``Float`` literal, where a plain float is a ``Double``."""

    value: float


@attrs.frozen
class Member:
    """A case of an enum, such as ``Member("Activation", "softmax")``."""

    enum: str
    name: str


@attrs.frozen
class Call:
    """A call whose ``named`` arguments have Python's names."""

    function: str
    named: Mapping[str, Expression] = attrs.field(factory=dict)
    positional: Sequence[Expression] = ()


Expression: TypeAlias = (
    "bool | int | float | str | Code | Float32 | Member | Call | Sequence[Expression] | None"
)


def floats(numbers: float | Sequence[float]) -> list[Float32]:
    return [Float32(number) for number in np.ravel(numbers).tolist()]


def pascal_case(name: str) -> str:
    """The ASCII words of a name, joined.

    >>> pascal_case("serving_default:input-ids")
    'ServingDefaultInputIds'
    """
    return "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", name))


def camel_case(name: str) -> str:
    joined = pascal_case(name)
    return joined[:1].lower() + joined[1:]


def percent_encoded(text: str) -> str:
    """A line that a raw string literal of either language holds unchanged."""
    edges = (0, len(text) - 1)
    return "".join(
        quote(character, safe="", errors="replace")
        if character in '%+"$\\'
        or not character.isprintable()
        or (character == " " and at in edges)
        else character
        for at, character in enumerate(text)
    )
