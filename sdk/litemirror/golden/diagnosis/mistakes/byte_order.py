"""A buffer that was left big-endian."""

from collections.abc import Iterator

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.registry import Reading, Step, undoes
from litemirror.golden.diagnosis.target import Target

_FINDING = Finding(
    "byte_order",
    "Each value's bytes are reversed, as in a new Java ByteBuffer. Call "
    "order(ByteOrder.nativeOrder()) on the buffer before filling or reading it.",
)


@undoes(Step.BYTE_ORDER)
def reverse_bytes(target: Target, reading: Reading) -> Iterator[Reading]:
    if reading.values.itemsize > 1:
        yield reading.then(reading.values.byteswap(), _FINDING)
