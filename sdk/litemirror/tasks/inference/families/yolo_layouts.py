"""Which variant of YOLO an output is, by its shape and by a trial run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror.tasks.decoders.proposals import cell_count
from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families.box_tables import LARGEST_NORMALIZED

STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
"""Of the standard models, and of those for large and for small objects."""

END_TO_END_ROWS = 300
BODY_VALUES = 17 * 3
ORIENTED_COLUMNS = 7
_UNSURE = 0.05
"""On a blank photo, a final score is typically lower."""


def layout_by_trial(model: Evidence, output: int) -> tuple[str, bool] | None:
    """As by shape, but a trial run tells YOLOX and oriented boxes from v8, which look alike."""
    layout = layout_by_shape(model, output)
    if not layout or layout[0] != "v8" or model.description or model.of_rank(4) or not model.trial:
        return layout
    is_last = layout[1]
    table = model.trial[output][0].T if is_last else model.trial[output][0]
    if table.shape[1] < 6:
        return layout
    fifth, last = table[:, 4], table[:, -1]
    best_class = np.median(table[:, 5:].max(axis=1))
    has_objectness = np.median(fifth) < _UNSURE < best_class <= 1 and table[:, 5:].min() >= 0
    if not is_last and (has_negative_sizes(table) or has_objectness):
        return "yolox", is_last
    is_angle = last.min() < -_UNSURE / 2 or last.max() > 1 + _UNSURE or np.median(last) > _UNSURE
    if is_angle and np.median(table[:, 4:-1].max(axis=1)) < _UNSURE:
        return "obb", is_last
    return layout


def has_negative_sizes(table: NDArray[Any]) -> bool:
    return bool(table[:, 2:4].min() < 0 and np.abs(table[:, :4]).max() < 2 * LARGEST_NORMALIZED)


def layout_by_shape(model: Evidence, output: int) -> tuple[str, bool] | None:
    """The variant, and whether the candidates lie along the last axis, by their number."""
    _, rows, columns = model.shapes[output]
    for strides in STRIDES:
        cells = cell_count(model.image_size, strides)
        for variant, candidates in ("v8", cells), ("v5", 3 * cells):
            if candidates in (rows, columns) and min(rows, columns) > 4:
                return variant, candidates == columns
    if (rows, columns) == (END_TO_END_ROWS, ORIENTED_COLUMNS):
        return "obb", False
    has_extras = columns in (6 + 32, 6 + BODY_VALUES)
    if model.description and not (model.of_rank(4) or model.description.keypoints):
        return ("end_to_end", False) if columns == 6 else None
    is_usual = rows == END_TO_END_ROWS and (columns == 6 or has_extras)
    return ("end_to_end", False) if is_usual or (model.description and rows > columns) else None
