"""The points of one body, face or hand: MoveNet's rows, or a landmark model's flat list."""

from __future__ import annotations

import math
import re
from typing import Any, ClassVar

import attrs
import numpy as np

from litemirror.tasks.answers import Answer
from litemirror.tasks.decoders.base import Decoder, Family, Item, Settings
from litemirror.tasks.decoders.geometry import photo_keypoints, pixels_per_unit
from litemirror.tasks.decoders.scores import sigmoid
from litemirror.tasks.evidence import Evidence
from litemirror.tasks.settings import choice, count, setting

_MOVENET = Family("MoveNet", {"mean": 0, "std": 1})
_LANDMARKS = Family("MediaPipe's landmark models", {"antialias": False, "mean": 0, "std": 255})

_LANDMARK_ORDERS = {468 * 3: "xyz", 478 * 3: "xyz", 21 * 3: "xyz", 39 * 5: "xyzs_"}
"""By the number of values: the face, the face with irises, the hand and the body."""


def _is_order(order: Any) -> bool:
    if not isinstance(order, str) or not re.fullmatch("[xyzs_]{2,8}", order):
        return False
    return order.count("x") == order.count("y") == 1 >= max(order.count("z"), order.count("s"))


@attrs.frozen(kw_only=True)
class KeypointsDecoder(Decoder):
    """``order`` has a letter for each of a point's values: x, y, z, s for a score, _ to skip.

    Points without a score of their own share the one at ``presence_output``.
    """

    kind: ClassVar[str] = "keypoints"
    expects: ClassVar[str] = (
        "a photo in, and rows such as 1 x 1 x 17 x 3 or a flat list of x, y and z out"
    )

    order: str = setting("yxs", 'letters such as "yxs" or "xyz"', _is_order)
    units: str = choice("shares", "pixels")
    presence_output: int | None = count(None)
    activation: str = choice("none", "sigmoid")

    @classmethod
    def recognizes(cls, model: Evidence) -> bool:
        if not model.image or model.has_labels:
            return False
        if len(model.answers) == 1:
            return model.shapes[model.answers[0]][1:] == (1, 17, 3)
        return bool(_landmark_outputs(model) and _single_values(model))

    @classmethod
    def fit(cls, model: Evidence, settings: Settings) -> None:
        order = settings.values.get("order")
        fitting = [at for at in model.answers if model.image and _has_points(model, at, order)]
        output = cls.choose_output(model, settings, _landmark_outputs(model) + fitting)
        if output not in fitting:
            raise cls.misfit(model, f"order is set to {order}")
        size = model.row_size(output)
        has_rows = not size or model.shapes[output][-1] < size or size <= 3
        usual = ("yxs" if model.shapes[output][-1] == 3 else "xy") if has_rows else "xyz"
        order = settings.default("order", _LANDMARK_ORDERS.get(size, usual))
        is_landmarks = "z" in order
        units = settings.default("units", "pixels" if is_landmarks else "shares")
        reading = "landmarks" if is_landmarks else "MoveNet's keypoints"
        settings.guess_kind(f"{reading}, in the order {order} and in {units} of the input")

        singles = _single_values(model)
        scores = output
        if settings.default("presence_output", singles[0] if singles else None) is not None:
            presence = cls.choose_output(model, settings, singles, "presence_output")
            scores = output if "s" in order else presence
        is_logit = is_landmarks and model.last_operator(scores) != "LOGISTIC"
        settings.default("activation", "sigmoid" if is_logit else "none")

    def family(self, model: Evidence) -> Family | None:
        if "z" in self.order:
            return _LANDMARKS
        return _MOVENET if model.shapes[self.output][1:] == (1, 17, 3) else None

    def decode(self, item: Item) -> Answer:
        rows = item.outputs[self.output].reshape(-1, len(self.order)).astype(float)
        columns = dict(zip(self.order, rows.T, strict=True))
        factors = pixels_per_unit(self.units, item.placement)
        points = np.stack([columns["x"], columns["y"]], axis=1) * factors
        depths = columns["z"] * factors[0] if "z" in columns else None
        scores = columns.get("s")
        if scores is None and self.presence_output is not None:
            scores = np.full(len(rows), item.outputs[self.presence_output].item())
        if scores is not None and self.activation == "sigmoid":
            scores = sigmoid(scores)
        return Answer(keypoints=photo_keypoints(points, item.placement, depths, scores))


def _has_points(model: Evidence, output: int, order: str | None) -> bool:
    """Whether an output is one table of points, or one flat list of them."""
    item = model.shapes[output][1:]
    sizes = [len(order)] if order else [2, 3]
    if len(item) >= 2 and item[-1] in sizes and math.prod(item[:-2]) == 1:
        return True
    return model.row_size(output) > 0 and model.row_size(output) % sizes[-1] == 0


def _landmark_outputs(model: Evidence) -> list[int]:
    rows = [output for output in model.answers if model.row_size(output) in _LANDMARK_ORDERS]
    return [output for output in rows if not model.packed_labels(output)]


def _single_values(model: Evidence) -> list[int]:
    return [output for output in model.answers if model.row_size(output) == 1]
