"""How a file in ``mistakes/`` says how its mistake is found, and the readings that undo some."""

from __future__ import annotations

import collections
import enum
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.target import Target, as_reals


class Reading(NamedTuple):
    """An app's values, and the mistakes that were undone to get them."""

    values: NDArray[Any]
    findings: tuple[Finding, ...] = ()
    is_integer: bool = False
    implies_scaling: bool = False
    """Pixels sent for floats, or the reverse, are bound to be on another scale."""

    def then(self, values: NDArray[Any], finding: Finding | None = None) -> Reading:
        """With one more mistake undone. A cause is named once, in its latest words."""
        if finding is None:
            return self._replace(values=values)
        kept = [old for old in self.findings if old.cause != finding.cause]
        return self._replace(values=values, findings=(*kept, finding))


class Imitation(NamedTuple):
    """The expected values as an app with one mistake would make them."""

    values: NDArray[Any]
    finding: Finding


class Step(enum.Enum):
    """The steps from bytes to an image, in order. A reading undoes one mistake a step at most.

    Up to ``ROWS``, the values are a flat array of some type. After it they are reals in rows,
    columns and channels.
    """

    TYPE = enum.auto()
    BYTE_ORDER = enum.auto()
    ROWS = enum.auto()
    LAYOUT = enum.auto()
    SIDES = enum.auto()
    ALPHA = enum.auto()
    VALUES = enum.auto()
    ORIENTATION = enum.auto()
    CHANNELS = enum.auto()


class When(enum.Enum):
    """``FIRST`` is for a sign that is certain. ``LAST`` counts only if no reading fits."""

    FIRST = enum.auto()
    LAST = enum.auto()


Undo = Callable[[Target, Reading], Iterator[Reading]]
Imitate = Callable[[Target, "NDArray[Any] | None"], Iterator[Imitation]]
Recognize = Callable[[Target, bytes], "Finding | None"]

UNDOERS: dict[Step, list[Undo]] = collections.defaultdict(list)
IMITATORS: list[Imitate] = []
RECOGNIZERS: dict[When, list[Recognize]] = collections.defaultdict(list)


def undoes(step: Step) -> Callable[[Undo], Undo]:
    """Register a function that yields a reading with its mistake undone, in each likely way."""

    def register(function: Undo) -> Undo:
        UNDOERS[step].append(function)
        return function

    return register


def imitates(function: Imitate) -> Imitate:
    """Register a function that makes a photo's mistake anew, since it loses information.

    It also gets the app's values as the model reads them, if they have the tensor's size.
    """
    IMITATORS.append(function)
    return function


def recognizes(when: When) -> Callable[[Recognize], Recognize]:
    """Register a function with a test of its own on the app's bytes."""

    def register(function: Recognize) -> Recognize:
        RECOGNIZERS[when].append(function)
        return function

    return register


def readings(target: Target, data: bytes) -> Iterator[Reading]:
    """All but the orientations and channel orders, which ``arrangements`` adds."""
    flat = _through(target, _typed(target, data), Step.BYTE_ORDER, Step.ROWS)
    shaped = _through(target, _shaped(target, flat), Step.LAYOUT, Step.SIDES, Step.ALPHA)
    channels = target.values.shape[2]
    fitting = (reading for reading in shaped if reading.values.shape[2] == channels)
    return _through(target, fitting, Step.VALUES)


def arrangements(target: Target, reading: Reading) -> Iterator[Reading]:
    """The reading in each orientation and channel order."""
    steps = (Step.ORIENTATION, Step.CHANNELS) if target.layout else ()
    return _through(target, [reading], *steps)


def _through(target: Target, given: Iterable[Reading], *steps: Step) -> Iterator[Reading]:
    """Each reading as it is, and with each combination of the steps' mistakes undone."""
    if not steps:
        yield from given
        return
    for reading in _through(target, given, *steps[:-1]):
        yield reading
        for undo in UNDOERS[steps[-1]]:
            yield from undo(target, reading)


def _typed(target: Target, data: bytes) -> Iterator[Reading]:
    own = target.data_type.numpy_dtype
    if len(data) % own.itemsize == 0:
        yield Reading(np.frombuffer(data, own), is_integer=target.is_integer)
    for undo in UNDOERS[Step.TYPE]:
        yield from undo(target, Reading(np.frombuffer(data, np.uint8)))


def _shaped(target: Target, flat: Iterable[Reading]) -> Iterator[Reading]:
    """Those that have a value for each of the tensor's, or four for each pixel."""
    height, width, _ = target.values.shape
    for reading in flat:
        channels, rest = divmod(reading.values.size, height * width)
        if not rest and channels in target.possible_channels:
            yield reading.then(target.from_buffer(as_reals(reading.values), target.is_planar))
