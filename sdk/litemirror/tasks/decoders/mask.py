"""A segmentation model: class scores, a class index or one probability for each position."""

from __future__ import annotations

import re
from typing import ClassVar

import attrs
import numpy as np

from litemirror.tasks.answers import Answer
from litemirror.tasks.decoders.base import Decoder, Item, Settings, check_labels
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.masks import ClassMap
from litemirror.tasks.settings import choice, flag, label_list, number

_STRIDES = (1, 2, 4, 8)
"""A coarser grid than these holds features or a detector's cells, and no mask."""

_MOST_CLASSES = 256


@attrs.frozen(kw_only=True)
class MaskDecoder(Decoder):
    """``values`` is "scores" (the best wins), "indices", or "probability" (of class 1).

    A probability counts where it is over ``min_score``. For a logit, set that to 0.
    """

    kind: ClassVar[str] = "mask"
    expects: ClassVar[str] = (
        "a photo in, and 1 x height x width x classes, its channels-first form or "
        "1 x height x width out"
    )

    values: str = choice("scores", "indices", "probability")
    channels_first: bool = flag(False)
    min_score: float = number(0.5)
    labels: tuple[str, ...] = label_list()

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        if any(model.has_labels or model.packed_labels(output) for output in _grids(model)):
            rows = [model.row_size(output) for output in model.answers]
            return not model.has_labels or model.label_count not in rows  # Or they are a row's.
        grids = [output for output in _grids(model) if _covers_photo(model, output)]
        if len(grids) != 1 or len(model.answers) != 1:
            return False
        (output,) = grids
        channels = grid_shape(model, output)[2]
        if channels == 3:  # Unless they are probabilities, three channels are far more often RGB.
            return model.last_operator(output) == "SOFTMAX"
        if channels > 1:
            return channels <= _MOST_CLASSES and model.is_real(output) and not _is_filter(model)
        return not model.is_real(output) or _is_probability(model, output)

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        grids = sorted(_grids(model), key=lambda output: not model.packed_labels(output))
        output = cls.choose_output(model, settings, grids)
        is_first = settings.default("channels_first", has_channels_first(model, output))
        channels = grid_shape(model, output, is_first)[2]
        single = "probability" if model.is_real(output) else "indices"
        if single == "probability" == settings.values.get("values", single) and channels == 1:
            single = "indices" if _has_indices(model, settings, output) else single
        values = settings.default("values", "scores" if channels > 1 else single)
        if (values == "scores") != (channels > 1):
            raise cls.misfit(model, f"values is set to {values}")
        if not model.packed_labels(output) and not model.has_labels:
            settings.guess_kind(f"a segmentation mask of class {values}")
        packed = model.packed_labels(output)
        if values == "probability" and len(settings.values.get("labels", packed)) == 1:
            settings.values["labels"] = ("", *settings.values.get("labels", packed))
        settings.labels(packed, {"scores": channels, "probability": 2}.get(values))

    def decode(self, item: Item) -> Answer:
        grid = item.outputs[self.output]
        axis = 0 if self.channels_first else -1
        if self.values == "scores":
            grid = grid.argmax(axis)
        elif grid.ndim == 3:
            grid = grid.squeeze(axis)
        if self.values == "probability":
            grid = grid.astype(float) > self.min_score
        elif self.values == "indices":
            grid = np.rint(np.nan_to_num(grid)).astype(np.int32)
        lowest, highest = int(grid.min()), int(grid.max())
        check_labels(self.labels, highest)
        grid = grid.astype(np.uint8 if lowest >= 0 and highest < 256 else np.int32)
        return Answer(class_map=ClassMap(grid, self.labels, item.placement))


def has_channels_first(model: Evidence, output: int) -> bool:
    """An output has its channels where the input has them, unless only the other order fits."""
    usual = model.channels_first
    fits = [
        _has_photos_shape(model, *grid_shape(model, output, first)[:2]) for first in (False, True)
    ]
    return usual if fits[usual] or not fits[not usual] else not usual


def grid_shape(model: Evidence, output: int, channels_first: bool | None = None) -> tuple[int, ...]:
    """The height, the width and the channels of an output with 3 or 4 axes."""
    item = model.shapes[output][1:]
    if len(item) == 2:
        return (*item, 1)
    if channels_first is None:
        channels_first = has_channels_first(model, output)
    return (*item[1:], item[0]) if channels_first else item


def _grids(model: Evidence) -> list[int]:
    outputs = model.of_rank(3, 4) if model.image else []
    grids = [output for output in outputs if min(grid_shape(model, output)[:2]) > 1]
    # A table of candidates has three axes too, but not the photo's shape.
    return [at for at in grids if len(model.shapes[at]) == 4 or _covers_photo(model, at)]


def _covers_photo(model: Evidence, output: int) -> bool:
    return _has_photos_shape(model, *grid_shape(model, output)[:2])


def _has_photos_shape(model: Evidence, rows: int, columns: int) -> bool:
    width, height = model.image_size
    return any(abs(height / s - rows) < 1 and abs(width / s - columns) < 1 for s in _STRIDES)


def _is_filter(model: Evidence) -> bool:
    """Convolutions alone give features. A segmenter also scales them up or normalizes them."""
    names = " ".join(operator.name.lower() for operator in model.graph.model.operators)
    return "conv" in names and not re.search("resize|interp|upsample|transpose|softmax", names)


def _is_probability(model: Evidence, output: int) -> bool:
    """One channel may as well be a depth map or a grey picture."""
    if operator := model.last_operator(output):
        return operator == "LOGISTIC"
    has_sigmoid = any(op.name.lower() == "sigmoid" for op in model.graph.model.operators)
    trial = model.trial if has_sigmoid else None
    return trial is not None and bool(np.all((trial[output] >= 0) & (trial[output] <= 1)))


def _has_indices(model: Evidence, settings: Settings, output: int) -> bool:
    """Some exports cast their class indices to floats. More than two labels give them away."""
    return len(settings.values.get("labels", model.packed_labels(output))) > 2
