"""Choosing the reading that fits best, through the noise of another decoder and resize filter."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from litemirror.golden.diagnosis import framing, grids
from litemirror.golden.diagnosis.registry import (
    IMITATORS,
    Imitation,
    Reading,
    arrangements,
    readings,
)
from litemirror.golden.diagnosis.target import SAME, Kind, Line, Target

# A residual is the fraction of the expected grid's variance that a reading leaves unexplained.
_EXACT = 1e-9
GOOD_RESIDUAL = 0.02
"""Above this, another framing is tried with other readings than the best one too."""
_ACCEPTED = 0.15
_PRICE = 3.0
"""Each further mistake must shrink the residual this many times."""
_MIN_SCALING = 0.012
"""Of the span. Decoders and filters shift values by less, so through noise less is not named."""
_MIN_LIKENESS = 0.7
"""Correlation in grey, under which a reading is not worth fitting."""
_MIN_DETAIL = 0.6
"""Correlation of edges, under which two images are different photos."""
_MIN_VALUES = 24
"""Fewer fit by chance, unless they fit exactly."""

# What counts as more or less than one mistake. A free line fits more by chance than a fixed change.
_ONE_LINE, _LINE_A_CHANNEL, _IMPLIED_LINE, _IMITATION = 1.1, 1.4, 0.1, 0.6


class Fit(NamedTuple):
    """A reading, and what must be done to the expected values to meet it."""

    reading: Reading
    imitation: Imitation | None = None
    zoom: framing.Zoom | None = None
    line: Line | None = None
    residual: float = 0
    detail: float = 1

    @property
    def is_exact(self) -> bool:
        return self.residual < _EXACT

    @property
    def cost(self) -> float:
        mistakes = len(self.reading.findings) + bool(self.zoom) + _IMITATION * bool(self.imitation)
        if self.line and len(self.line.slope) > 1:
            mistakes += _LINE_A_CHANNEL
        elif self.line:
            mistakes += _IMPLIED_LINE if self.reading.implies_scaling else _ONE_LINE
        return float(max(self.residual, _EXACT) * _PRICE**mistakes)


def best_fit(target: Target, data: bytes) -> Fit | None:
    """None if no reading explains the expected values."""
    best = _cheapest(_upright_fits(target, data))
    if target.layout and grids.grid_side(target.values) >= 8 and not (best and best.is_exact):
        is_good = best and best.residual < GOOD_RESIDUAL
        candidates = [best.reading] if best and is_good else _simple_readings(target, data)
        best = _cheapest(filter(None, [best, *_zoomed_fits(target, candidates)]))
    if best is None or best.is_exact:
        return best
    can_be_noisy = target.kind is not Kind.TOKENS and target.values.size >= _MIN_VALUES
    is_sure = best.residual < _ACCEPTED and best.detail > _MIN_DETAIL
    return best if can_be_noisy and is_sure else None


def _cheapest(fits: Iterator[Fit]) -> Fit | None:
    return min(fits, key=lambda fit: fit.cost, default=None)


def _upright_fits(target: Target, data: bytes) -> Iterator[Fit]:
    side = grids.grid_side(target.values)

    def coarse(values: NDArray[Any]) -> NDArray[Any]:
        return grids.shrink(values, side) if target.layout else values

    wanted: list[tuple[Imitation | None, NDArray[Any]]] = [(None, coarse(target.values))]
    if target.layout:
        sent = target.as_sent(data)
        imitations = (imitation for imitate in IMITATORS for imitation in imitate(target, sent))
        wanted += [(imitation, coarse(imitation.values)) for imitation in imitations]
    greys = np.stack([grids.grey_vector(expected) for _, expected in wanted])

    for reading in readings(target, data):
        smalls = list(arrangements(target, reading.then(coarse(reading.values))))
        likeness = np.stack([grids.grey_vector(small.values) for small in smalls]) @ greys.T
        is_alike = likeness > _MIN_LIKENESS
        if not is_alike.any():
            continue
        for whole, small, row in zip(arrangements(target, reading), smalls, is_alike, strict=True):
            for imitation, expected in itertools.compress(wanted, row):
                yield from _fits(target, expected, small.values, Fit(whole, imitation))


def _simple_readings(target: Target, data: bytes) -> Iterator[Reading]:
    """Those that undo one mistake at most."""
    for upright in readings(target, data):
        if len(upright.findings) < 2:
            yield from (r for r in arrangements(target, upright) if len(r.findings) < 2)


def _zoomed_fits(target: Target, candidates: Iterable[Reading]) -> Iterator[Fit]:
    side = grids.grid_side(target.values)
    expected_centres = framing.centres(target.values, side)
    for reading in candidates:
        zoom = framing.likeliest_zoom(expected_centres, framing.centres(reading.values, side))
        expected, actual = zoom.grids(target.values, reading.values, side)
        yield from _fits(target, expected, actual, Fit(reading, zoom=zoom))


def _fits(target: Target, expected: NDArray[Any], actual: NDArray[Any], fit: Fit) -> Iterator[Fit]:
    """``fit`` measured as it is, under one line, and under a line for each channel."""
    variance = expected.var((0, 1)).mean()
    if variance < (1e-6 * target.span) ** 2:  # A constant fits any line, so only equality counts.
        if np.allclose(actual, expected, rtol=1e-6, atol=0):
            yield fit
        return
    for line in [None, *_lines(target, expected, actual)]:
        restored = (line or SAME).undo(actual)
        residual = float(np.mean((restored - expected) ** 2) / variance)
        if line and residual > _EXACT:
            shift = np.sqrt(np.mean((line.apply(expected) - expected) ** 2))
            if shift < _MIN_SCALING * target.span:
                continue
        is_noisy_photo = target.layout and _EXACT < residual < _ACCEPTED
        detail = grids.edge_correlation(restored, expected) if is_noisy_photo else 1
        yield fit._replace(line=line, residual=residual, detail=detail)


def _lines(target: Target, expected: NDArray[Any], actual: NDArray[Any]) -> Iterator[Line]:
    """Rising lines that match both means and both spreads. Noise does not flatten those."""
    fits_any_line = expected.size < _MIN_VALUES and len(np.unique(expected)) <= 2
    if fits_any_line or target.kind is Kind.TOKENS:
        return
    for axes in [None, (0, 1)] if expected.shape[2] > 1 else [None]:
        slope = np.atleast_1d(actual.std(axes) / expected.std(axes))
        if np.isfinite(slope).all() and (slope > 0).all():
            yield Line(slope, actual.mean(axes) - slope * expected.mean(axes))
