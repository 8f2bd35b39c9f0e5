"""MoveNet and MediaPipe's landmark models, known by the shapes of their points."""

import math
from typing import ClassVar

from litemirror.tasks.decoders.keypoints import KeypointsDecoder
from litemirror.tasks.decoders.landmarks import LandmarksDecoder
from litemirror.tasks.inference.draft import Draft, Preprocessing
from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families.base import Family
from litemirror.tasks.origins import Origin

_MOVENET = Preprocessing("as for MoveNet", {"mean": 0, "std": 1})
_LANDMARKS = Preprocessing(
    "as for MediaPipe's landmark models",
    {"resize": "stretch", "antialias": False, "mean": 0, "std": 255},
)

_HAND, _BODY, _IRIS, _EYE = 21 * 3, 39 * 5, 5 * 3, 71 * 3
_LANDMARK_ORDERS = {468 * 3: "xyz", 478 * 3: "xyz", _HAND: "xyz", _BODY: "xyzs_"}
"""By the number of values: the face, the face with irises, the hand and the body."""
_BODY_POINTS = 33
"""The model's other six only help to track it."""


class Landmarks(Family):
    reads_with: ClassVar[type[KeypointsDecoder]] = KeypointsDecoder
    expects = "a photo in, and rows such as 1 x 1 x 17 x 3 or a flat list of x, y and z out"

    @staticmethod
    def recognizes(model: Evidence) -> bool:
        if not model.image or model.has_labels:
            return False
        if len(model.answers) == 1:
            return model.shapes[model.answers[0]][1:] == (1, 17, 3)
        is_eye = sorted(map(model.row_size, model.answers)) == [_IRIS, _EYE]
        return is_eye or bool(_landmark_outputs(model) and _single_values(model))

    def settle(self, model: Evidence, draft: Draft) -> None:
        output, order = self._output_and_order()
        is_landmarks = "z" in order
        draft.settle("units", "pixels" if is_landmarks else "shares", Origin.FAMILY)
        self.recognize_kind()
        if is_landmarks and model.row_size(output) == _HAND:
            draft.settle("z_scale", 1 / 0.4, Origin.FAMILY)

        singles = _single_values(model)
        scores = output
        if draft.settle("presence_output", singles[0] if singles else None) is not None:
            presence = self.choose_output(singles, "presence_output")
            scores = output if "s" in order else presence
            draft.settle("presence_caps", "s" in order and model.row_size(output) == _BODY)
        is_logit = is_landmarks and model.graph.last_operator(scores) != "LOGISTIC"
        draft.settle("activation", "sigmoid" if is_logit else "none")

    def preprocessing(self) -> Preprocessing | None:
        output, order = self._output_and_order()
        if "z" in order:
            return _LANDMARKS
        return _MOVENET if self.model.shapes[output][1:] == (1, 17, 3) else None

    def _output_and_order(self) -> tuple[int, str]:
        model, draft = self.model, self.draft
        order = draft.given.get("order")
        usable = [at for at in model.answers if model.image and _has_points(model, at, order)]
        output = self.choose_output(_landmark_outputs(model) + usable)
        if output not in usable:
            raise self.misfit(f"order is set to {order}")
        size = model.row_size(output)
        has_rows = not size or model.shapes[output][-1] < size or size <= 3
        usual = ("yxs" if model.shapes[output][-1] == 3 else "xy") if has_rows else "xyz"
        return output, draft.settle("order", _LANDMARK_ORDERS.get(size, usual), Origin.FAMILY)


class BundledLandmarks(Landmarks):
    """The same models as a second stage, with all that MediaPipe's tasks read of them."""

    reads_with = LandmarksDecoder

    @staticmethod
    def recognizes(model: Evidence) -> bool:
        return False

    def settle(self, model: Evidence, draft: Draft) -> None:
        draft.settle("presence_caps", False, Origin.DEFAULT)
        super().settle(model, draft)
        size = math.prod(model.shapes[draft.values["output"]][1:])
        points = size // len(draft.values["order"])
        heatmaps = [at for at in model.of_rank(4) if model.shapes[at][3] == points]
        if draft.settle("heatmaps_output", heatmaps[0] if heatmaps else None) is not None:
            self.choose_output(heatmaps, "heatmaps_output")
        singles = _single_values(model)
        handedness = singles[1] if size == _HAND and singles[1:] else None
        if draft.settle("handedness_output", handedness) is not None:
            self.choose_output(singles, "handedness_output")
        draft.settle("keypoints", _BODY_POINTS if size == _BODY else None, Origin.FAMILY)


def _has_points(model: Evidence, output: int, order: str | None) -> bool:
    """Whether an output is one table of points, or one flat list of them."""
    item = model.shapes[output][1:]
    sizes = [len(order)] if order else [2, 3]
    if len(item) >= 2 and item[-1] in sizes and math.prod(item[:-2]) == 1:
        return True
    return model.row_size(output) > 0 and model.row_size(output) % sizes[-1] == 0


def _landmark_outputs(model: Evidence) -> list[int]:
    """Of an eye's two, that is the iris and not the outline."""
    sizes = list(map(model.row_size, model.answers))
    known = [_IRIS] if _EYE in sizes else list(_LANDMARK_ORDERS)
    rows = [output for output, size in zip(model.answers, sizes, strict=True) if size in known]
    # The hand's metadata lists its outputs in another order, and so labels the landmarks.
    return [at for at in rows if len(model.packed_labels(at)) != model.row_size(at)]


def _single_values(model: Evidence) -> list[int]:
    return [output for output in model.answers if model.row_size(output) == 1]
