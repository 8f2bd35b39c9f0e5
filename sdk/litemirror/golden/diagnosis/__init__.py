"""Naming the mistake that turns the expected tensor into the bytes that an app made.

Each mistake is one file in ``mistakes/``, which registers how it is found (``registry``). Most can
be undone, so the bytes are read in each way that undoes some, and the reading that fits the
expected values best for the fewest mistakes wins (``fitting``). ``explaining`` puts these together.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from litemirror._common.findings import Finding
from litemirror.golden.diagnosis.explaining import explain
from litemirror.golden.diagnosis.mistakes.lookalikes import swapped_with
from litemirror.golden.diagnosis.target import Target
from litemirror.inputs.recipe import Recipe


def diagnose(
    expected_array: ArrayLike,
    actual_bytes: bytes | bytearray | memoryview,
    *,
    recipe: Recipe | None = None,
    other_inputs: Mapping[str, NDArray[Any]] | None = None,
    samples: ArrayLike | None = None,
) -> list[Finding]:
    """The mistakes that explain ``actual_bytes``, likeliest first.

    Equal bytes give none, and bytes that nothing explains give the cause "unknown". The input's
    ``recipe`` tells a photo, audio and a text apart, and gives a wrong mean and std exactly.
    With the model's ``other_inputs`` by name, a swap is noticed. With the ``samples`` that features
    were computed from, as ``prepare_input`` gives them, a wrong setting of those is named.

    >>> import numpy as np
    >>> values = np.float32([1, 2, 3, 4])
    >>> diagnose(values, values.astype(">f4").tobytes())[0].cause
    'byte_order'
    """
    sound = None if samples is None else np.ravel(samples)
    target = Target.of(np.asarray(expected_array), recipe, samples=sound)
    lookalikes = [swapped_with(name, array) for name, array in (other_inputs or {}).items()]
    return list(explain(target, bytes(actual_bytes), lookalikes).findings)
