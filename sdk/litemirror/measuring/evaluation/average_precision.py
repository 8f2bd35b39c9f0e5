"""COCO's average precision, one image at a time.

pycocotools holds half a kilobyte for every box of the whole set. This gives its figures for boxes
of all sizes, and keeps 18 bytes for each.
"""

import array

import numpy as np
from numpy.typing import NDArray

_IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)

_FALSE_POSITIVE, _TRUE_POSITIVE, _IN_A_CROWD = range(3)


class ClassMatches:
    """The detections of one class, each with its score and its verdict at every IoU threshold.

    ``count`` is the number of true boxes that are no crowds. Of each image, only the best
    ``max_detections`` count, if that is set.
    """

    def __init__(self, max_detections: int | None) -> None:
        self._max_detections = max_detections
        self.count = 0
        self._scores = array.array("d")
        self._verdicts = bytearray()

    def add(self, found: NDArray[np.float64], truth: NDArray[np.float64]) -> float:
        """One image. A row is x, y, width and height, and then a score or whether it is a crowd.

        Returns the sum of the precisions at its true positives, as a mean over the thresholds.
        """
        best = found[np.argsort(-found[:, 4], kind="stable")[: self._max_detections]]
        is_crowd = truth[:, 4].astype(bool)
        self.count += len(truth) - int(is_crowd.sum())
        self._scores.extend(best[:, 4].tolist())
        verdicts = _verdicts(best[:, :4], truth[:, :4], is_crowd)
        self._verdicts += verdicts.tobytes()
        if not len(truth):
            return 0.0
        is_right = verdicts == _TRUE_POSITIVE
        precisions = is_right.cumsum(axis=0) / np.arange(1, len(best) + 1)[:, None]
        return float(precisions[is_right].sum() / len(_IOU_THRESHOLDS))

    def average_precisions(self) -> NDArray[np.float64]:
        """One for each IoU threshold. Equal scores stay in the order of their images."""
        order = np.argsort(-np.asarray(self._scores), kind="stable")
        verdicts = np.frombuffer(self._verdicts, np.uint8).reshape(-1, len(_IOU_THRESHOLDS))
        return np.array([_average_precision(column[order], self.count) for column in verdicts.T])


def _verdicts(
    found: NDArray[np.float64], truth: NDArray[np.float64], is_crowd: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    """Each detection in turn takes the free box that it overlaps most, or else lies in a crowd."""
    from pycocotools.mask import iou

    verdicts = np.full((len(found), len(_IOU_THRESHOLDS)), _FALSE_POSITIVE, np.uint8)
    if not len(found) or not len(truth):
        return verdicts
    truth, is_crowd = truth[::-1], is_crowd[::-1]  # Of equal overlaps, pycocotools takes the last.
    overlaps = iou(found.tolist(), truth.tolist(), is_crowd.tolist())
    is_free = np.tile(~is_crowd, (len(_IOU_THRESHOLDS), 1))
    for row in np.flatnonzero(overlaps.max(axis=1) >= _IOU_THRESHOLDS[0]):
        is_near = overlaps[row] >= _IOU_THRESHOLDS[:, None]
        choices = np.where(is_near & is_free, overlaps[row], 0)
        is_matched = choices.any(axis=1)
        is_free[is_matched, choices.argmax(axis=1)[is_matched]] = False
        verdicts[row, (is_near & is_crowd).any(axis=1)] = _IN_A_CROWD
        verdicts[row, is_matched] = _TRUE_POSITIVE
    return verdicts


def _average_precision(verdicts: NDArray[np.uint8], count: int) -> float:
    """The mean over 101 recalls of the best precision at that recall or a higher one."""
    is_right = verdicts[verdicts != _IN_A_CROWD] == _TRUE_POSITIVE
    ranks = np.flatnonzero(is_right) + 1
    right_so_far = np.arange(1, len(ranks) + 1)
    precisions = np.append(right_so_far / ranks, 0)
    envelope = np.maximum.accumulate(precisions[::-1])[::-1]
    return float(envelope[np.searchsorted(right_so_far / count, _RECALLS)].mean())
