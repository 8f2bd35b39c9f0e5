"""When two answers are the same, for ``verify`` and ``compare`` alike.

Two answers have *gaps*, each on one measure, such as a score or the overlap of two boxes. They are
the same if every gap is within the tolerance for its measure.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import attrs
import numpy as np

from litemirror.tasks.agreement.arrays import embedding_gaps, image_gaps, mask_gaps, output_gaps
from litemirror.tasks.agreement.classes import class_gaps
from litemirror.tasks.agreement.detections import detection_gaps
from litemirror.tasks.agreement.gaps import Agreement, Gap, Tolerance
from litemirror.tasks.agreement.keypoints import keypoint_gaps

if TYPE_CHECKING:
    from litemirror.tasks.decoders import Decoder
    from litemirror.tasks.result import Result

__all__ = ["Agreement", "Gap", "Tolerance", "find_gaps"]


def find_gaps(decoder: Decoder, expected: Result, actual: Result) -> list[Gap]:
    """How two results differ, in every item of their batch. They may be from two models."""
    ours, theirs = expected.batch, actual.batch
    if len(ours) != len(theirs):
        return [Gap("values", np.inf, f"the batch has {len(theirs)} items, not {len(ours)}")]
    gaps = []
    with np.errstate(all="ignore"):  # A gap that comes out as NaN is infinite.
        for row, pair in enumerate(zip(ours, theirs, strict=True)):
            place = f"in row {row}, " if len(ours) > 1 else ""
            gaps += [attrs.evolve(gap, words=place + gap.words) for gap in _gaps(decoder, *pair)]
    return gaps


def _gaps(decoder: Decoder, expected: Result, actual: Result) -> Iterator[Gap]:
    if expected.classes is not None and actual.classes is not None:
        return class_gaps(decoder, expected.classes, actual.classes)
    if expected.detections is not None and actual.detections is not None:
        return detection_gaps(decoder, expected.detections, actual.detections)
    if expected.keypoints is not None and actual.keypoints is not None:
        return keypoint_gaps(
            expected.keypoints, actual.keypoints, max(expected.placement.photo_size)
        )
    if expected.class_map is not None and actual.class_map is not None:
        return mask_gaps(expected.class_map, actual.class_map)
    if expected.image is not None and actual.image is not None:
        return image_gaps(expected.image, actual.image)
    if expected.embedding is not None and actual.embedding is not None:
        return embedding_gaps(expected.embedding, actual.embedding)
    return output_gaps(expected.real_outputs(), actual.real_outputs())
