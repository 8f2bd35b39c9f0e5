"""Photos with their true boxes, whichever format they were read from."""

from collections.abc import Sequence

import attrs


@attrs.frozen
class TrueBox:
    """``bbox`` is x, y, width and height. A crowd stands for many things that need not be found."""

    category: str
    bbox: tuple[float, ...]
    is_crowd: bool = False


@attrs.frozen
class BoxImage:
    """``size`` is the width and height that the annotations state, if they do."""

    path: str
    size: tuple[int, int] | None
    boxes: tuple[TrueBox, ...]


@attrs.frozen
class BoxSet:
    """``classes`` are the categories by index, in a format whose indices are a model's."""

    images: Sequence[BoxImage]
    notes: tuple[str, ...]
    is_normalized: bool = False
    classes: tuple[str, ...] = ()
