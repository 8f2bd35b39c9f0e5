"""Every way of reading an app's bytes that undoes some mistakes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from litemirror.golden.diagnosis.registry import UNDOERS, Reading, Step
from litemirror.golden.diagnosis.target import Target, as_reals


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
