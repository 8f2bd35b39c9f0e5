"""Choosing the reading that fits best, through the noise of another decoder and resize filter.

Images are compared as coarse grids of averages, in which that noise all but cancels and a wrong
reading does not.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from litemirror.golden.diagnosis.readings import Reading, arrangements
from litemirror.golden.diagnosis.target import Line, Target

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A residual is the share of the expected grid's variance that a reading leaves unexplained.
_EXACT = 1e-9
_GOOD = 0.02
"""Above this, another framing is tried too."""
_ACCEPTED = 0.15
_PRICE = 3.0
"""Each further mistake must shrink the residual this many times."""
_LEAST_SCALING = 0.012
"""Of the span. Decoders and filters shift values by less, so through noise less is not named."""
_LEAST_LIKENESS = 0.7
"""Correlation in grey, under which a reading is not worth fitting."""
_LEAST_DETAIL = 0.6
"""Correlation of edges. Unrelated photos may share their light and dark areas, but not these."""
_LEAST_VALUES = 24
"""Fewer fit by chance, unless they fit exactly."""

_GRID = 28
_FRAMINGS = [(1.0, 1.0)] + [
    shares
    for share in np.geomspace(0.3, 0.98, 60).tolist()
    for shares in ((share, 1.0), (1.0, share), (share, share))
]
"""Shares of the height and of the width."""


class Zoom(NamedTuple):
    """One picture is the centre of the other: these shares of its height and width."""

    actual_is_part: bool
    height: float
    width: float


class Fit(NamedTuple):
    cost: float
    residual: float
    reading: Reading
    line: Line | None
    zoom: Zoom | None
    detail: float = 1

    @property
    def is_exact(self) -> bool:
        return self.residual < _EXACT


def best_fit(target: Target, readings: Iterable[Reading]) -> Fit | None:
    """None if no reading explains the expected values."""
    is_image = target.layout is not None
    side = min(_GRID, *target.values.shape[:2])
    if side >= 16:
        side = min(side, min(target.values.shape[:2]) // 2)  # Even a small image needs averaging.
    expected = _shrunk(target.values, side) if is_image else target.values
    grey = expected.sum(2)
    best, simple = None, []
    for reading in readings:
        grid = reading._replace(values=_shrunk(reading.values, side)) if is_image else reading
        for whole, coarse in zip(
            *(arrangements(r, is_image) for r in (reading, grid)), strict=True
        ):
            if _correlation(grey, coarse.values @ np.ones(expected.shape[2])) > _LEAST_LIKENESS:
                best = _better(best, _fits(target, expected, coarse.values, whole, None))
            if is_image and len(whole.findings) < 2:
                simple.append(whole)
    if side >= 8 and (best is None or best.residual > _GOOD):
        fine = _shrunk(target.values, 2 * side)
        centres = _centres(fine, side)
        for reading in simple:
            actual = _shrunk(reading.values, 2 * side)
            zoom = _likeliest_zoom(centres, _centres(actual, side))
            grids = _zoomed(target.values, reading.values, side, zoom)
            best = _better(best, _fits(target, *grids, reading, zoom))
    if best is None or best.is_exact:
        return best
    is_sure = best.residual < _ACCEPTED and best.detail > _LEAST_DETAIL
    return best if is_sure and expected.size >= _LEAST_VALUES else None


def _better(best: Fit | None, fits: Iterable[Fit]) -> Fit | None:
    return min([best, *fits] if best else fits, key=lambda fit: fit.cost, default=None)


def _fits(
    target: Target,
    expected: NDArray[Any],
    actual: NDArray[Any],
    reading: Reading,
    zoom: Zoom | None,
) -> Iterator[Fit]:
    """The reading as it is, under one line, and under a line for each channel."""
    variance = expected.var((0, 1)).mean()
    if variance < (1e-6 * target.span) ** 2:  # A constant fits any line, so only equality counts.
        if np.allclose(actual, expected, rtol=1e-6, atol=0):
            yield Fit(_EXACT * _PRICE ** len(reading.findings), 0, reading, None, zoom)
        return
    lines: list[tuple[Line | None, float]] = [(None, 0)]
    if len(np.unique(expected.flat[:4096])) > 2 or expected.size >= _LEAST_VALUES:
        # One line costs a little more than another mistake that explains as much.
        lines.append(
            (_line_between(expected, actual, None), 0.1 if reading.implies_scaling else 1.1)
        )
        if expected.shape[2] > 1:
            lines.append((_line_between(expected, actual, (0, 1)), 1.4))
    for line, mistakes in lines:
        slope, offset = line or (np.ones(1), np.zeros(1))
        if not (np.isfinite(slope).all() and (slope > 0).all()):
            continue
        restored = (actual - offset) / slope
        residual = float(np.mean((restored - expected) ** 2) / variance)
        shift = np.sqrt(np.mean((expected * (slope - 1) + offset) ** 2))
        if line and residual > _EXACT and shift < _LEAST_SCALING * target.span:
            continue
        cost = max(residual, _EXACT) * _PRICE ** (len(reading.findings) + mistakes + bool(zoom))
        detail = 1.0
        if target.layout and _EXACT < residual < _ACCEPTED:
            detail = min(
                _correlation(*(np.diff(g, axis=a) for g in (restored, expected))) for a in (0, 1)
            )
        yield Fit(cost, residual, reading, line, zoom, detail)


def _line_between(
    expected: NDArray[Any], actual: NDArray[Any], axes: tuple[int, ...] | None
) -> Line:
    """The line that matches both means and both spreads; noise does not flatten it."""
    slope = np.atleast_1d(actual.std(axes) / expected.std(axes))
    return slope, actual.mean(axes) - slope * expected.mean(axes)


def _correlation(a: NDArray[Any], b: NDArray[Any]) -> float:
    """1 where both are flat."""
    a, b = (a - a.mean()).ravel(), (b - b.mean()).ravel()
    scale = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / scale) if scale else float(not (a.any() or b.any()))


def _centres(values: NDArray[Any], side: int) -> NDArray[Any]:
    """For each of the framings, that centre of the picture in grey, as a unit vector."""
    grey, size = values.sum(2), len(values)
    rows, columns = (
        np.stack([_averaging(size, side, shares[at]) for shares in _FRAMINGS]) for at in (0, 1)
    )
    grids = (rows @ grey @ columns.swapaxes(1, 2)).reshape(len(_FRAMINGS), -1)
    grids -= grids.mean(1, keepdims=True)
    vectors: NDArray[Any] = np.nan_to_num(grids / np.linalg.norm(grids, axis=1, keepdims=True))
    return vectors


def _likeliest_zoom(expected: NDArray[Any], actual: NDArray[Any]) -> Zoom:
    """Crop for stretch, or pad, shows one picture as the centre of the other."""
    part, at = divmod(int(np.argmax([actual @ expected[0], expected @ actual[0]])), len(_FRAMINGS))
    return Zoom(bool(part), *_FRAMINGS[at])


def _zoomed(
    expected: NDArray[Any], actual: NDArray[Any], side: int, zoom: Zoom
) -> tuple[NDArray[Any], NDArray[Any]]:
    if zoom.actual_is_part:
        return _shrunk(expected, side, zoom.height, zoom.width), _shrunk(actual, side)
    return _shrunk(expected, side), _shrunk(actual, side, zoom.height, zoom.width)


def _shrunk(values: NDArray[Any], side: int, height: float = 1, width: float = 1) -> NDArray[Any]:
    """The centre shares of a picture as a square grid of averages."""
    rows = _averaging(values.shape[0], side, height) @ values.reshape(len(values), -1)
    grid: NDArray[Any] = _averaging(values.shape[1], side, width) @ rows.reshape(
        side, *values.shape[1:]
    )
    return grid


@functools.lru_cache(256)
def _averaging(size: int, cells: int, share: float) -> NDArray[Any]:
    """A matrix of how much of each position lies in each cell."""
    edges = np.linspace(1 - share, 1 + share, cells + 1)[:, None] * size / 2
    overlap: NDArray[Any] = np.diff(np.clip(edges - np.arange(size), 0, 1), axis=0)
    overlap *= cells / (size * share)
    return overlap
