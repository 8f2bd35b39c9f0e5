"""Ultralytics' detectors, known by their description or by their number of candidates."""

import math

import numpy as np

from litemirror.tasks.decoders.yolo import LEADING_VALUES, SORTED_VARIANTS, YoloDecoder
from litemirror.tasks.inference.draft import Draft, Preparation
from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families.base import Family
from litemirror.tasks.inference.families.ultralytics import DETECTING_TASKS, LETTERBOX
from litemirror.tasks.spec import Origin

_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
"""Of the standard models, and of those for large and for small objects."""

_END_TO_END_ROWS = 300
_BODY_VALUES = 17 * 3
_LARGEST_NORMALIZED = 8
"""Boxes may reach beyond the picture, but not by this many times its size."""


class Yolo(Family):
    reads_with = YoloDecoder
    kind_origin = Origin.FAMILY
    expects = (
        "a photo in, and 1 x (4 + classes) x N, 1 x N x (5 + classes) or 1 x 300 x 6 out, with "
        "more values for keypoints or masks"
    )

    @staticmethod
    def recognizes(model: Evidence) -> bool:
        if not model.image or not model.of_rank(3):
            return False
        if model.description:
            return model.description.task in DETECTING_TASKS
        if len(model.of_rank(3)) != 1 or len(model.answers) - len(model.of_rank(4)) != 1:
            return False
        return _layout_by_shape(model, model.of_rank(3)[0]) is not None

    def settle(self, model: Evidence, draft: Draft) -> None:
        output = self.choose_output(model.of_rank(3) if model.image else ())
        values = self._settle_layout(output)
        variant = draft.values["variant"]
        values -= LEADING_VALUES[variant]
        values -= self._settle_masks()
        values -= _settle_keypoints(model, draft, values)
        has_class_scores = variant not in SORTED_VARIANTS
        is_right_count = values > 0 if has_class_scores else values == 0
        if not is_right_count:
            raise self.misfit(f"as {variant} that leaves {values} values for the classes")
        self.settle_labels(model.packed_labels(output), values or None)
        _settle_units(model, draft, output)

    def preparation(self) -> Preparation:
        return Preparation("as for YOLO", LETTERBOX)

    def _settle_layout(self, output: int) -> int:
        """Set the variant and the order of the axes. Returns how many values a candidate has."""
        model, draft = self.model, self.draft
        _, rows, columns = model.shapes[output]
        layout = _layout_by_shape(model, output)
        if model.description and model.description.is_rt_detr:
            layout = draft.declare("variant", "detr"), False
        elif model.description and model.description.is_end_to_end:
            layout = draft.declare("variant", "end_to_end"), False
        if layout is None and "variant" not in draft.values:
            if min(rows, columns) < 5:
                raise self.misfit()
            variant = "end_to_end" if columns == 6 else "v5"
            if rows < columns:
                variant = "v8"
            message = f"the number of candidates fits no known YOLO; assumed the variant {variant}."
            draft.guess("variant", variant, f"{message} Set it to v8, v5 or end_to_end.")
        variant = draft.settle("variant", layout and layout[0])
        if not model.description:
            self.guess_kind(f"YOLO's candidates ({variant}), of a photo padded with grey")
        is_last = draft.settle("candidates_last", layout[1] if layout else variant == "v8")
        return rows if is_last else columns

    def _settle_masks(self) -> int:
        """Returns how many weights a candidate has, one for each prototype."""
        model, draft = self.model, self.draft
        grids = model.of_rank(4)
        if draft.settle("prototypes_output", grids[0] if len(grids) == 1 else None) is None:
            return 0
        shape = model.shapes[self.choose_output(grids, "prototypes_output")]
        width, height = model.image_size
        quarter = (height // 4, width // 4)
        is_first = shape[2:] == quarter if shape[1] != shape[3] else model.channels_first
        return shape[1] if draft.settle("prototypes_first", is_first) else shape[3]


def _layout_by_shape(model: Evidence, output: int) -> tuple[str, bool] | None:
    """The variant, and whether the candidates lie along the last axis, by their number."""
    _, rows, columns = model.shapes[output]
    width, height = model.image_size
    for strides in _STRIDES:
        cells = sum(math.ceil(width / stride) * math.ceil(height / stride) for stride in strides)
        for variant, candidates in ("v8", cells), ("v5", 3 * cells):
            if candidates in (rows, columns) and min(rows, columns) > 4:
                return variant, candidates == columns
    has_extras = columns in (6 + 32, 6 + _BODY_VALUES)
    if model.description and not (model.of_rank(4) or model.description.keypoints):
        return ("end_to_end", False) if columns == 6 else None
    is_usual = rows == _END_TO_END_ROWS and (columns == 6 or has_extras)
    return ("end_to_end", False) if is_usual or (model.description and rows > columns) else None


def _settle_keypoints(model: Evidence, draft: Draft, values: int) -> int:
    """Returns how many of the ``values`` that a candidate has left are its keypoints."""
    if model.description:
        draft.declare("keypoints", model.description.keypoints)
        draft.declare("keypoint_size", model.description.keypoint_size)
    if draft.values["variant"] in SORTED_VARIANTS:
        draft.settle("keypoints", max(values, 0) // 3)
    elif values == 1 + _BODY_VALUES != len(draft.values.get("labels", ())):
        message = (
            "a candidate has room for one class with 17 keypoints, or for 52 classes; assumed the "
            "keypoints. Set keypoints to 0 for the classes."
        )
        draft.guess("keypoints", 17, message)
    keypoints: int = draft.settle("keypoints", 0, Origin.DEFAULT)
    keypoint_size: int = draft.settle("keypoint_size", 3, Origin.DEFAULT)
    return keypoints * keypoint_size


def _settle_units(model: Evidence, draft: Draft, output: int) -> None:
    """Exports differ in their units, so the size of a trial run's coordinates decides."""
    values = draft.values
    is_tflite = model.graph.model.format == "tflite"
    is_end_to_end = values["variant"] == "end_to_end"
    is_normalized = is_tflite and not (is_end_to_end and model.channels_first)
    usual = "shares" if is_normalized or values["variant"] == "detr" else "pixels"
    keypoint_values = values["keypoints"] * values["keypoint_size"]
    columns = {"units": slice(4)}
    if keypoint_values and values["prototypes_output"] is None:
        columns["keypoint_units"] = slice(-keypoint_values, None)
    for key, part in columns.items():
        if key not in values and model.trial:
            table = model.trial[output][0]
            largest = np.abs((table.T if values["candidates_last"] else table)[:, part]).max()
            if largest > 0:  # An export that suppresses gives zeros for a blank photo.
                draft.settle(key, "pixels" if largest > _LARGEST_NORMALIZED else "shares")
    units = draft.settle("units", usual, Origin.FAMILY)
    draft.settle("keypoint_units", units, Origin.DEFAULT)
