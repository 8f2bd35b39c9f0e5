"""Photos with their true boxes, whichever format they were read from."""

from collections.abc import Sequence

import attrs

from litemirror.measuring.running import Failure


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
    """A set that ``is_yolo`` has normalized boxes, and its categories by index in ``classes``.

    ``sources`` are the folders or files that list the images. The ``failed`` are not among those.
    """

    images: Sequence[BoxImage]
    notes: tuple[str, ...]
    is_yolo: bool = False
    classes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    failed: tuple[Failure, ...] = ()
