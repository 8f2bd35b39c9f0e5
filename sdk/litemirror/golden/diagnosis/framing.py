"""Crop for stretch, or pad for crop, shows one image as the centre of the other."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from litemirror.golden.diagnosis.grids import averaging, grid_side, shrink

_CENTRES = [(1.0, 1.0)] + [
    shares
    for share in np.geomspace(0.3, 0.98, 60).tolist()
    for shares in ((share, 1.0), (1.0, share), (share, share))
]
"""Shares of the height and of the width. The first is the whole image."""


class Zoom(NamedTuple):
    """One image is the centre of the other: these shares of its height and width."""

    actual_is_part: bool
    height: float
    width: float

    def grids(
        self, expected: NDArray[Any], actual: NDArray[Any], side: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """What both images show, as a grid of each."""
        if self.actual_is_part:
            return shrink(expected, side, self.height, self.width), shrink(actual, side)
        return shrink(expected, side), shrink(actual, side, self.height, self.width)

    def helps_throughout(self, expected: NDArray[Any], actual: NDArray[Any]) -> bool:
        """Whether most cells gain by it. A false zoom may only cut off a border that is wrong."""
        side = grid_side(expected)
        zoomed = np.abs(np.subtract(*self.grids(expected, actual, side)))
        whole = np.abs(shrink(expected, side) - shrink(actual, side))
        return bool(np.quantile(zoomed, 0.75) < np.quantile(whole, 0.75))


def centres(values: NDArray[Any], side: int) -> NDArray[Any]:
    """Each likely centre of an image, as a grey grid that is flattened into a unit vector."""
    grey = shrink(values.sum(2, keepdims=True), 2 * side)[..., 0]
    rows, columns = _averagings(side)
    grids = (rows @ grey @ columns).reshape(len(_CENTRES), -1)
    grids -= grids.mean(1, keepdims=True)
    vectors: NDArray[Any] = np.nan_to_num(grids / np.linalg.norm(grids, axis=1, keepdims=True))
    return vectors


@functools.lru_cache(4)
def _averagings(side: int) -> tuple[NDArray[Any], NDArray[Any]]:
    rows = [averaging(2 * side, side, height) for height, _ in _CENTRES]
    columns = [averaging(2 * side, side, width).T for _, width in _CENTRES]
    return np.array(rows), np.array(columns)


def likeliest_zoom(expected_centres: NDArray[Any], actual_centres: NDArray[Any]) -> Zoom:
    """The centre of either image that is most like the whole of the other."""
    expected_as_part = actual_centres @ expected_centres[0]
    actual_as_part = expected_centres @ actual_centres[0]
    actual_is_part = bool(actual_as_part.max() > expected_as_part.max())
    likeness = actual_as_part if actual_is_part else expected_as_part
    return Zoom(actual_is_part, *_CENTRES[int(likeness.argmax())])
