"""A depth model: one number for each position."""

from typing import ClassVar

import attrs
import numpy as np

from litemirror.tasks.answers.depth import Depth, DepthMap
from litemirror.tasks.decoders.base import Decoder, Item


@attrs.frozen(kw_only=True)
class DepthDecoder(Decoder):
    """The numbers stay the model's own, be they metres or an inverse depth of unknown scale."""

    kind: ClassVar[str] = "depth"
    answer: ClassVar = Depth
    support_files: ClassVar = ("Geometry", "Grid")

    def decode(self, item: Item) -> DepthMap:
        grid = np.atleast_2d(item.output(self.output).squeeze())
        return DepthMap(grid.astype(np.float32), item.placement)
