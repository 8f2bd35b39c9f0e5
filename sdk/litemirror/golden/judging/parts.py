"""Splitting an output into parts of different sizes, each with the tolerances that suit it.

One tensor may hold coordinates in pixels beside scores. A tolerance that suits the first would
pass any value for the second.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror.golden.stored.tolerances import (
    FLOOR_SHARE,
    FLOOR_STEPS,
    MARGIN,
    Limits,
    Part,
    limit,
)
from litemirror.tasks.answers.gaps import root_mean_square
from litemirror_signatures.data_type import DataType
from litemirror_signatures.quantization import QuantizationParameters

_RATIO = 5
"""What is this many times smaller than a part's largest slice begins another part."""
_MAX_PARTS = 4
_MAX_RANGES = 32
_MIN_VALUES = 8
_NEGLIGIBLE = 1e-9
"""Of the largest slice. Phones may round what is smaller to zero."""
_FINE_SHARE, _COARSE_SHARE = 1e-3, 0.25
"""Of its largest value, what a small part may always be off: it is computed from larger ones."""
_RMS_FLOOR, _RMS_CEILING = 0.1, 0.45
"""Of a part's own root mean square. Halved values are 0.5 off."""


def magnitudes(array: NDArray[Any], parameters: QuantizationParameters | None) -> NDArray[Any]:
    """How far each value is from a real zero, in the tensor's own units. NaN and text are 0."""
    if array.dtype == object:
        return np.zeros(array.shape)
    zero = parameters.zero_point if parameters and parameters.axis is None else 0
    sizes = np.abs(array.astype(complex if array.dtype.kind == "c" else float) - zero)
    return np.where(np.isfinite(sizes), sizes, 0)


def value_limits(
    expected: NDArray[Any],
    parameters: QuantizationParameters | None,
    errors: Sequence[NDArray[Any]],
    is_coarse: bool,
) -> Limits:
    """The limits for an output that the kernel sets gave with these ``errors``.

    A model ``is_coarse`` if it computes in few bits, as a quantized one does.
    """
    sizes = magnitudes(expected, parameters)
    step = 1.0 if parameters else _hidden_step(expected, sizes) * is_coarse
    output = _Output(sizes, errors, _floor_share(expected), step)
    whole = output.with_tolerances(Part(None, ()))
    share = _COARSE_SHARE if is_coarse else _FINE_SHARE
    parts = []
    for part in map(output.with_tolerances, _split(output) if step or output.floor_share else ()):
        inherited = min(whole.tolerance, share * part.of(sizes).max())
        parts.append(attrs.evolve(part, tolerance=max(part.tolerance, inherited)))
    measured = max((float(error.max(initial=0)) for error in errors), default=0)
    return Limits(measured, whole.tolerance, parts=(*(parts or [whole]),))


@attrs.frozen
class _Output:
    sizes: NDArray[Any]
    errors: Sequence[NDArray[Any]]
    floor_share: float
    step: float

    def with_tolerances(self, part: Part) -> Part:
        sizes = part.of(self.sizes)
        measured = max((part.of(error).max(initial=0) for error in self.errors), default=0)
        floor = max(FLOOR_STEPS * self.step, self.floor_share * sizes.max(initial=0))
        level = root_mean_square(sizes)
        # Rounding moves the values that are not zero, and a few of the others.
        moving = min(1, (np.count_nonzero(sizes) + _MIN_VALUES) / max(sizes.size, 1))
        rounding = FLOOR_STEPS * self.step * np.sqrt(moving)
        rms_limit = limit(self.noise(part), _RMS_FLOOR * level, _RMS_CEILING * level)
        return attrs.evolve(
            part, tolerance=MARGIN * measured + floor, rms_tolerance=max(rms_limit, rounding)
        )

    def noise(self, part: Part) -> float:
        return max((root_mean_square(part.of(error)) for error in self.errors), default=0)

    def stands_alone(self, part: Part) -> bool:
        """Whether a part has enough values, far enough above the noise, to be judged by itself."""
        sizes = part.of(self.sizes)
        is_clear = root_mean_square(sizes) > MARGIN * self.noise(part)
        is_rounding = sizes.max() <= 2 * FLOOR_STEPS * self.step
        # Short runs are small by chance.
        is_whole = len(part.ranges) <= min(_MAX_RANGES, sizes.size // _MIN_VALUES)
        return is_whole and is_clear and not is_rounding


def _floor_share(expected: NDArray[Any]) -> float:
    """Integers, bools and strings have none."""
    if not DataType.from_numpy(expected.dtype).is_float and expected.dtype.kind != "c":
        return 0
    precision = np.spacing(np.ones(1, expected.real.dtype)).astype(float).item()
    return float(max(FLOOR_SHARE, 2 * precision))


def _hidden_step(expected: NDArray[Any], sizes: NDArray[Any]) -> float:
    """The step of floats that were dequantized: the least distance between two of them."""
    levels = np.unique(sizes)
    if expected.dtype.kind != "f" or len(levels) < 2:
        return 0
    return float(min(np.diff(levels).min(), levels[-1] / 255))


def _split(output: _Output) -> list[Part]:
    """Along the axis that leaves the least with the largest values. Empty if none has parts."""
    axes = [axis for axis, size in enumerate(output.sizes.shape) if size > 1 and output.sizes.size]
    splits = [parts for axis in axes if len(parts := _split_along(output, axis)) > 1]
    return min(splits, key=lambda parts: parts[0].of(output.sizes).size, default=[])


def _split_along(output: _Output, axis: int) -> list[Part]:
    levels = _levels(output.sizes, axis)
    rest = np.ones(len(levels), bool)
    groups: list[NDArray[Any]] = []
    while rest.any():
        top = levels[rest].max()
        is_last = len(groups) == _MAX_PARTS - 1
        group = rest & (is_last | (levels >= top / _RATIO))
        rest &= ~group
        is_negligible = top <= _NEGLIGIBLE * levels.max()
        if groups and (is_negligible or not output.stands_alone(_part(axis, group))):
            groups[-1] |= group
        else:
            groups.append(group)
    return [_part(axis, group) for group in groups]


def _levels(sizes: NDArray[Any], axis: int) -> NDArray[Any]:
    """Each slice's root mean square. Few values are small by chance, so neighbours count too."""
    slices = np.moveaxis(sizes, axis, 0).reshape(sizes.shape[axis], -1)
    levels = np.linalg.norm(slices, axis=1) / np.sqrt(slices.shape[1])
    if slices.shape[1] < _MIN_VALUES:
        padded = np.pad(levels, 2)
        levels = np.max([padded[shift : shift + len(levels)] for shift in range(5)], axis=0)
    return np.asarray(levels)


def _part(axis: int, is_member: NDArray[Any]) -> Part:
    edges = np.flatnonzero(np.diff(is_member, prepend=False, append=False))
    return Part(axis, edges.reshape(-1, 2).tolist())
