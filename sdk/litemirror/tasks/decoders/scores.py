"""From a model's numbers to scores: activations, and the metadata's score calibration."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from litemirror.tasks.settings import checked_values, choice, is_list, is_number, number, setting
from litemirror_signatures.metadata import CalibrationRow, TensorMetadata

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LARGEST_LOGIT = 100
_LEAST_PROBABILITY = 1e-16


def sigmoid(logits: NDArray[Any]) -> NDArray[np.float64]:
    clipped = logits.astype(float).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
    scores: NDArray[np.float64] = 1 / (1 + np.exp(-clipped))
    return scores


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    powers: NDArray[np.float64] = np.exp(logits.astype(float) - logits.max())
    scores: NDArray[np.float64] = powers / powers.sum()
    return scores


def _is_row(row: Any) -> bool:
    return is_list(row, is_number) and len(row) in (0, 3, 4)


@attrs.frozen(kw_only=True)
class Calibration:
    """``scale * sigmoid(slope * transformation(score) + offset)``, with a row for each class.

    A row is the scale, the slope, the offset and perhaps a least score. A class with an empty row,
    or with a score that is not over the least, gets the ``default_score``.
    """

    rows: tuple[tuple[float, ...], ...] = setting(
        (), "lists of 0, 3 or 4 numbers", lambda rows: is_list(rows, _is_row)
    )
    transformation: str = choice("identity", "log", "inverse_logistic")
    default_score: float = number(0.0)

    def apply(self, classes: NDArray[Any], scores: NDArray[Any]) -> NDArray[np.float64]:
        """The calibrated score for each of ``scores``, whose classes are ``classes``."""
        scale, slope, offset, least = np.reshape([*map(self._row, classes.tolist())], (-1, 4)).T
        transformed = scores.astype(float)
        if self.transformation != "identity":
            transformed = _log(transformed)
        if self.transformation == "inverse_logistic":
            transformed -= _log(1 - scores.astype(float))
        calibrated = scale * sigmoid(slope * transformed + offset)
        return np.where(scores > least, calibrated, self.default_score)

    def _row(self, index: int) -> tuple[float, ...]:
        row = self.rows[index] if 0 <= index < len(self.rows) else ()
        return (*row, -np.inf)[:4] if row else (0, 0, 0, np.inf)


def as_calibration(value: Any) -> Calibration | None:
    """A calibration from its part of a task file."""
    if value is None or isinstance(value, Calibration):
        return value
    return Calibration(**checked_values(Calibration, value, "calibration"))


def declared_calibration(metadata: TensorMetadata) -> Calibration | None:
    declared = metadata.score_calibration
    if declared is None:
        return None
    return Calibration(
        rows=tuple(map(_row_values, declared.rows)),
        transformation=declared.transformation,
        default_score=declared.default_score,
    )


def _row_values(row: CalibrationRow | None) -> tuple[float, ...]:
    if row is None:
        return ()
    least = () if row.min_score is None else (row.min_score,)
    return row.scale, row.slope, row.offset, *least


def _log(values: NDArray[Any]) -> NDArray[Any]:
    logarithms: NDArray[Any] = np.log(np.maximum(values, _LEAST_PROBABILITY))
    return logarithms
