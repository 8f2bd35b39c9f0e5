"""Images as coarse grids of averages.

In a grid, the noise of another decoder and resize filter all but cancels, and a mistake does not.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CELLS = 28


def grid_side(values: NDArray[Any]) -> int:
    """The number of cells along each side of this image's grid."""
    shortest = int(min(values.shape[:2]))
    if shortest < 16:
        return shortest
    return min(_CELLS, shortest // 2)  # Even a small image needs averaging.


def shrink(values: NDArray[Any], side: int, height: float = 1, width: float = 1) -> NDArray[Any]:
    """The centre of an image, by shares of its height and width, as a square grid."""
    rows = averaging(values.shape[0], side, height) @ values.reshape(len(values), -1)
    rows = rows.reshape(side, *values.shape[1:])
    grid: NDArray[Any] = averaging(values.shape[1], side, width) @ rows
    return grid


@functools.lru_cache(256)
def averaging(size: int, cells: int, share: float) -> NDArray[Any]:
    """A matrix of how much of each position lies in each cell."""
    edges = np.linspace(1 - share, 1 + share, cells + 1)[:, None] * size / 2
    overlap: NDArray[Any] = np.diff(np.clip(edges - np.arange(size), 0, 1), axis=0)
    overlap *= cells / (size * share)
    return overlap


def grey_vector(grid: NDArray[Any]) -> NDArray[Any]:
    """The product of two of these is their images' correlation in grey."""
    grey = (grid @ np.ones(grid.shape[2])).ravel()
    grey -= grey.sum() / grey.size
    length = np.sqrt(grey @ grey)
    return grey / length if length else np.full(grey.size, grey.size**-0.5)


def correlation(a: NDArray[Any], b: NDArray[Any]) -> float:
    """From -1 to 1, and 1 where both are flat."""
    a, b = (a - a.mean()).ravel(), (b - b.mean()).ravel()
    scale = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / scale) if scale else float(not (a.any() or b.any()))


def edge_correlation(a: NDArray[Any], b: NDArray[Any]) -> float:
    """Unrelated photos may share their light and dark areas, but not their edges."""
    return min(correlation(np.diff(a, axis=axis), np.diff(b, axis=axis)) for axis in (0, 1))
