"""Another region of the photo than the recipe's, which is found by sliding it over the tensor."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis import grids
from litemirror.golden.diagnosis.target import Target

_COARSE, _FINE = 36, 144
"""The cells along a side of the expected image, in the first search and in the second."""
_SIDES = np.unique(np.geomspace(6, 1.8 * _COARSE, 18).round().astype(int)).tolist()
_ZOOM = _FINE // _COARSE
_STEPS = (0.06, 0.03, 0.015, 0.007)
"""By which the sides of the best match are changed in turn, as fractions of them."""
_MIN_SIDE = 32
_CANDIDATES = 4
_MIN_SHARED = 0.25
"""Of the region. The rest of it may lie where the recipe has cropped the photo."""
_MIN_CELLS = 36
_MAX_RESIDUAL = 0.15
_MIN_DETAIL = 0.7
"""The correlation of edges, under which the two are different photos."""
_OFF_CENTRE = 0.025
_SAME_SIZE = 0.03


class _Match(NamedTuple):
    """A place for the app's image among the expected one's cells, which it may reach beyond.

    ``residual`` is the fraction of the variance that is left unexplained there.
    """

    residual: float
    top: int
    left: int
    height: int
    width: int


def other_region(target: Target, data: bytes) -> Finding | None:
    """A region around the centre is another framing, and one of the same size a shift."""
    sent = target.as_sent(data)
    if sent is None or not target.layout or target.batch > 1 or min(sent.shape[:2]) < _MIN_SIDE:
        return None
    ours, theirs = target.values.mean(axis=2), sent.mean(axis=2)
    fine = _resized(ours, _FINE, _FINE)
    coarse = _matches(_resized(ours, _COARSE, _COARSE), theirs, itertools.product(_SIDES, _SIDES))
    sizes = [(own.height * _ZOOM, own.width * _ZOOM) for own in coarse[:_CANDIDATES]]
    best = _matches(fine, theirs, [*sizes, *_unresized(target)])[0]
    for step in _STEPS:
        heights, widths = ({side, *_beside(side, step)} for side in (best.height, best.width))
        best = _matches(fine, theirs, itertools.product(heights, widths))[0]
    if not best.residual < _MAX_RESIDUAL or _detail(fine, theirs, best) < _MIN_DETAIL:
        return None
    corners = np.array([[best.left, best.top], [best.left + best.width, best.top + best.height]])
    normalized = corners / _FINE
    is_centred = np.abs(normalized.mean(axis=0) - 0.5).max() < _OFF_CENTRE
    has_same_size = np.abs(np.diff(normalized, axis=0) - 1).max() < _SAME_SIZE
    return None if is_centred or has_same_size else _finding(target, normalized)


def _resized(grey: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    image = Image.fromarray(grey.astype(np.float32))
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), float)


def _unresized(target: Target) -> Iterator[tuple[int, int]]:
    """The height and width in fine cells of a region that was copied pixel for pixel."""
    if target.placement:
        width, height = (_FINE / np.hypot(*target.placement.matrix[:, :2])).round().tolist()
        if _SIDES[0] <= min(width, height) and max(width, height) <= 2 * _FINE:
            yield int(height), int(width)


def _beside(side: int, step: float) -> tuple[int, int]:
    change = max(round(side * step), 1)
    return side - change, side + change


def _matches(
    ours: NDArray[Any], theirs: NDArray[Any], sizes: Iterable[tuple[int, int]]
) -> list[_Match]:
    """The best place at each of these heights and widths, best first."""
    return sorted(_best_place(ours, _resized(theirs, *size)) for size in sizes)


def _best_place(ours: NDArray[Any], theirs: NDArray[Any]) -> _Match:
    (height, width), side = theirs.shape, len(ours)
    shape = -(-(side + height) // 16) * 16, -(-(side + width) // 16) * 16

    def spectra(grey: NDArray[Any]) -> NDArray[Any]:
        return np.fft.rfft2([np.ones_like(grey), grey, grey**2], shape)

    fixed, sliding = spectra(ours), spectra(theirs).conj()
    # For each offset, sums over the cells that the two share.
    count, total, energy, errors = np.fft.irfft2(
        [
            fixed[0] * sliding[0],
            fixed[0] * sliding[1],
            fixed[0] * sliding[2],
            fixed[2] * sliding[0] - 2 * fixed[1] * sliding[1] + fixed[0] * sliding[2],
        ],
        shape,
    )
    variation = energy - total**2 / count
    is_telling = (count > _MIN_CELLS - 0.5) & (variation > _MIN_SHARED * theirs.var() * theirs.size)
    is_telling &= count > _MIN_SHARED * theirs.size
    residuals = np.where(is_telling & (variation > 0), errors / variation, np.inf)
    top, left = np.unravel_index(residuals.argmin(), shape)
    residual = float(residuals[top, left])
    top, left = (
        at if at < side else at - size for at, size in zip((top, left), shape, strict=True)
    )
    return _Match(residual, int(top), int(left), height, width)


def _detail(ours: NDArray[Any], theirs: NDArray[Any], match: _Match) -> float:
    _, top, left, height, width = match
    shared = ours[max(top, 0) : top + height, max(left, 0) : left + width]
    shown = _resized(theirs, height, width)[max(-top, 0) :, max(-left, 0) :]
    return grids.edge_correlation(shared, shown[: shared.shape[0], : shared.shape[1]])


def _finding(target: Target, normalized: NDArray[Any]) -> Finding:
    if placement := target.placement:
        corners = placement.to_photo(normalized * placement.tensor_size)
        corners, unit = corners.clip(0, placement.photo_size), "pixels of the photo"
    else:
        corners, unit = 100 * normalized, "percent of the expected image"
    (left, top), (right, bottom) = np.sort(corners, axis=0).round().astype(int)
    return Finding(
        "region",
        f"The app shows only about x {left} to {right} and y {top} to {bottom}, in {unit}. Resize "
        "the whole photo as the recipe says, before its pixels are copied into the buffer.",
    )
