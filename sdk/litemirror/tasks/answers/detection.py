"""One thing that a detector has found."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from litemirror._common.reports import json_fields
from litemirror.tasks.answers.boxes import Box, Polygon
from litemirror.tasks.answers.keypoints import Keypoint

if TYPE_CHECKING:
    from litemirror.tasks.result import Result


@attrs.frozen(slots=False)
class Detection:
    """One thing that was found. What the task does not give is None.

    An oriented box has its four corners in ``polygon``, and ``box`` is upright around them.
    ``result`` is what a second stage made of it, in the whole photo's pixels.
    """

    index: int
    label: str | None
    score: float
    box: Box
    keypoints: tuple[Keypoint, ...] | None = None
    _make_mask: Callable[[], NDArray[np.bool_]] | None = attrs.field(
        default=None, eq=False, repr=False
    )
    polygon: Polygon | None = None
    result: Result | None = attrs.field(default=None, eq=False)
    _whole_box: Box | None = attrs.field(default=None, eq=False, repr=False)
    _mask_area: float | None = attrs.field(default=None, eq=False, repr=False)

    @property
    def box_to_crop(self) -> Box:
        """MediaPipe's tasks crop around the whole box, even where it reaches beyond the photo."""
        return self._whole_box or self.box

    @functools.cached_property
    def mask(self) -> NDArray[np.bool_] | None:
        """Which of the photo's pixels belong to it. The array is made when it is first read."""
        return self.make_mask()

    @property
    def has_mask(self) -> bool:
        return self._make_mask is not None

    @property
    def mask_area(self) -> float | None:
        """The number of pixels in its mask."""
        mask = self.make_mask()
        return self._mask_area if mask is None else int(mask.sum())

    def make_mask(self) -> NDArray[np.bool_] | None:
        """The mask anew, without keeping it: hundreds at a photo's size would fill the memory."""
        return self._make_mask() if self._make_mask else None

    def to_dict(self) -> dict[str, Any]:
        """The detection as JSON data, with ``mask_area`` in place of its mask."""
        return json_fields(self) | {"mask_area": self.mask_area}
