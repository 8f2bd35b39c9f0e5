"""A bitmap's four values for each pixel, where the model wants three or one."""

from collections.abc import Iterator

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.registry import Reading, Step, undoes
from litemirror.golden.diagnosis.target import Target


@undoes(Step.ALPHA)
def drop_alpha(target: Target, reading: Reading) -> Iterator[Reading]:
    channels = target.values.shape[2]
    if reading.values.shape[2] > channels:
        yield reading.then(reading.values[..., :channels], _finding("last"))
        yield reading.then(reading.values[..., -channels:], _finding("first"))


def _finding(place: str) -> Finding:
    return Finding(
        "alpha_channel",
        f"Each pixel has four values, with alpha {place}. Copy only the colour channels, not the "
        "bitmap's whole buffer.",
    )
