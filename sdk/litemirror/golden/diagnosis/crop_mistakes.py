"""Which region of the photo an app's crop shows, found by moving the recorded crop over it."""

from collections.abc import Iterator

import attrs
import numpy as np
from PIL import Image

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.target import Target
from litemirror.inputs.image.crops import Window
from litemirror.inputs.image.placement import Placement
from litemirror.tasks.answers.detection import Detection
from litemirror.tasks.answers.mask import scaled_up
from litemirror.tasks.cropping import CropRule

_SIDE = 24
"""Crops are compared in so many cells a side, which hides how they were resampled."""
_MIN_CELLS = 24
_SAME, _ALIKE = 0.01, 0.03
"""The mean difference of the cells, as a fraction of the values' range."""


def shows_crop(
    target: Target, data: bytes, placement: Placement, recorded: Window, other: Window
) -> bool:
    """Whether the bytes are the ``other`` window, prepared as the recorded one was."""
    return _difference(target, data, placement, recorded, other) < _SAME


def mistaken_crop(
    target: Target, data: bytes, placement: Placement, rule: CropRule, detection: Detection
) -> Finding | None:
    """The usual mistake whose crop the bytes are, if they are far more like it than the right."""
    recorded = unit_window(rule, detection)
    differences = [
        (_difference(target, data, placement, recorded, window), words)
        for words, window in _mistakes(rule, detection)
    ]
    least, words = min(differences)
    if least >= min(_ALIKE, _difference(target, data, placement, recorded, recorded) / 3):
        return None
    return Finding("crop", f"{words}. It should be {rule}.")


def _mistakes(rule: CropRule, detection: Detection) -> Iterator[tuple[str, Window]]:
    def by(changed: CropRule) -> Window:
        return unit_window(changed, detection)

    right = by(rule)
    yield "The crop is not rotated", right._replace(angle=0)
    yield "The crop is rotated the wrong way", right._replace(angle=-right.angle)
    yield "The crop is not enlarged", by(attrs.evolve(rule, scale=1))
    yield "The crop is not moved from the box's centre", by(attrs.evolve(rule, shift=0))
    yield "The crop has another shape", by(attrs.evolve(rule, square=not rule.square))
    yield "The crop is the plain box", by(CropRule())
    upright = attrs.evolve(rule, keypoints=None, angle=0, around="box")
    yield "The crop is not rotated, and lies around the box", by(upright)


def unit_window(rule: CropRule, detection: Detection) -> Window:
    """As a stored crop has it."""
    return rule.crop(None, detection).window._replace(size=(1, 1))


def moved_placement(placement: Placement, recorded: Window, other: Window) -> Placement:
    """The placement of a tensor that shows the ``other`` window in place of the recorded one."""
    in_photo = np.vstack([placement.matrix, [0, 0, 1]])
    matrix = other.matrix @ np.linalg.inv(recorded.matrix) @ in_photo
    return attrs.evolve(placement, matrix=matrix[:2])


def _difference(
    target: Target, data: bytes, placement: Placement, recorded: Window, other: Window
) -> float:
    """Between the bytes and the recorded tensor, where the two windows overlap."""
    sent = target.as_sent(data)
    if sent is None:
        return np.inf
    in_photo = np.vstack([placement.matrix, [0, 0, 1]])
    in_other = np.vstack([moved_placement(placement, recorded, other).matrix, [0, 0, 1]])
    size = placement.tensor_size
    moved = Placement(size, size, (np.linalg.inv(in_other) @ in_photo)[:2])
    errors = []
    for channel in range(sent.shape[2]):
        expected = scaled_up(target.values[..., channel].astype(np.float32), moved, (0, 0, *size))
        pixels = Image.fromarray(expected - sent[..., channel].astype(np.float32))
        errors.append(np.asarray(pixels.resize((_SIDE, _SIDE), Image.Resampling.BOX)))
    cells = np.abs(errors).mean(axis=0)
    seen = cells[np.isfinite(cells)]
    return float(seen.mean() / target.span) if seen.size >= _MIN_CELLS else np.inf
