"""Channels first for channels last, or the reverse."""

from collections.abc import Iterator

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.registry import Reading, Step, undoes
from litemirror.golden.diagnosis.target import Target

_LAST = "channels last (NHWC: RGBRGB...)"
_FIRST = "channels first (NCHW: all R, all G, all B)"


@undoes(Step.LAYOUT)
def reorder(target: Target, reading: Reading) -> Iterator[Reading]:
    channels = reading.values.shape[2]
    if channels == 1:
        return
    buffer = reading.values.reshape(target.batch, -1, channels)
    if target.is_planar:
        buffer = buffer.swapaxes(1, 2)
    sent, wanted = (_LAST, _FIRST) if target.is_planar else (_FIRST, _LAST)
    finding = Finding(
        "layout",
        f"The values have {sent}, and the model wants {wanted}. Reorder the loops that fill the "
        "buffer.",
    )
    yield reading.then(target.from_buffer(buffer.ravel(), not target.is_planar), finding)
