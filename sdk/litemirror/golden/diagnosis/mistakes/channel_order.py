"""BGR for RGB."""

from collections.abc import Iterator

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.registry import Reading, Step, undoes
from litemirror.golden.diagnosis.target import Target

_FINDING = Finding(
    "channel_order",
    "The channels are BGR, and the model wants RGB. Swap red and blue: OpenCV's Mat and iOS's "
    "kCVPixelFormatType_32BGRA both have blue first.",
)


@undoes(Step.CHANNELS)
def swap_red_and_blue(target: Target, reading: Reading) -> Iterator[Reading]:
    channels = reading.values.shape[2]
    if channels >= 3:
        yield reading.then(reading.values[..., [2, 1, 0, *range(3, channels)]], _FINDING)
