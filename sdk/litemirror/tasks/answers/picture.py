"""A picture that a model gave. Two agree by their pixels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from litemirror.tasks.answers.base import Answer, TestRow, Thresholds
from litemirror.tasks.answers.gaps import Gap, root_mean_square


class Picture(Answer[Image.Image]):
    part = "image"
    in_words = "the image"
    app_type = "Picture"

    def lines(self, top: int) -> Iterator[str]:
        yield f"a picture of {self.value.width}x{self.value.height} pixels"

    def to_dict(self) -> dict[str, Any]:
        return {"image": {"width": self.value.width, "height": self.value.height}}

    def draw(self) -> Image.Image:
        return self.value.copy()

    def gaps(self, actual: Picture, heads: Sequence[Thresholds]) -> Iterator[Gap]:
        resized = actual.value.convert(self.value.mode).resize(self.value.size)
        levels = root_mean_square(np.asarray(self.value, float) - np.asarray(resized, float))
        yield Gap("image", levels / 255, f"the picture's pixels are {levels:.3g} of 255 off")

    def test_rows(self) -> Iterator[TestRow]:
        yield self.value.size, None

    def test_planes(self) -> Iterator[NDArray[Any]]:
        bgra = np.asarray(self.value.convert("RGBA"))[..., [2, 1, 0, 3]]
        yield np.ascontiguousarray(bgra).view("<i4")  # 0xAARRGGBB
