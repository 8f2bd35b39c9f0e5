"""Another decoder or filter, or another way to fit the photo into the tensor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from litemirror._core.findings import Finding
from litemirror.golden.diagnosis import grids
from litemirror.golden.diagnosis.framing import Zoom
from litemirror.golden.diagnosis.target import Kind, Target

_CAUSES = {
    Kind.PHOTO: "another decoder or resize filter. Use the recipe's filter",
    Kind.SOUND: "another decoder or resampler. Give the app a sound at the model's own rate",
}
_OTHER_CAUSE = "other arithmetic where they are computed. Compare that code step by step"

_AREAS = 6
_LARGEST_DRIFT = 0.015
"""Of the span. A filter may shift the picture by part of a pixel, which moves an area's mean."""


def could_explain(target: Target, differences: NDArray[Any]) -> bool:
    """A filter changes a photo's details, and leaves the mean colour of each larger area alone."""
    if not target.layout:
        return target.kind is not Kind.TOKENS
    side = min(_AREAS, *differences.shape[:2])
    values_in_area = differences[..., 0].size / side**2
    by_chance = 2 * differences.std() / np.sqrt(values_in_area)
    drift = np.sqrt(np.mean(grids.shrink(differences, side) ** 2))
    return bool(drift < _LARGEST_DRIFT * target.span + by_chance)


def noise(target: Target, errors: NDArray[Any]) -> Finding:
    """For values that are off by ``errors``, with no pattern to it."""
    shares = errors / target.span
    return Finding(
        "resampling",
        f"The values are close but not equal (by {shares.mean():.2%} of their range on average, "
        f"{shares.max():.0%} at most): {_CAUSES.get(target.kind, _OTHER_CAUSE)}, or feed the "
        "golden input's bytes to test the model alone.",
    )


def framing(zoom: Zoom) -> Finding:
    part = f"the centre {zoom.width:.0%} of the width and {zoom.height:.0%} of the height"
    what = (
        f"shows only {part}: it crops where the recipe keeps all"
        if zoom.actual_is_part
        else f"has the expected picture in {part}: it pads, or does not crop"
    )
    return Finding("resampling", f"The app {what}. Fit the photo as the recipe says.")
