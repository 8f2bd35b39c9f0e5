"""Values that are right, but belong somewhere else."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from litemirror._common.findings import Finding


class Lookalike(NamedTuple):
    """Another tensor that an app may have sent, and what to tell it if it did."""

    array: NDArray[Any]
    finding: Finding


def swapped_with(name: str, array: NDArray[Any]) -> Lookalike:
    """Another input of the same case."""
    message = (
        f"These are the values for {name}. Positions need not follow names: pass the inputs by "
        "name through a signature, or look each position up."
    )
    return Lookalike(array, Finding("swapped_inputs", message))


def left_from(case: int, array: NDArray[Any]) -> Lookalike:
    """The same input in another case."""
    message = (
        f"These are the values of case {case}, left in the buffer. Fill the input anew before "
        "each invoke, and rewind a ByteBuffer before filling it."
    )
    return Lookalike(array, Finding("stale_input", message))
