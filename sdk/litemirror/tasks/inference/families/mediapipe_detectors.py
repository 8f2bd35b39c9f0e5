"""MediaPipe's face, palm and pose detectors, known by their numbers of anchors and keypoints."""

import attrs

from litemirror.tasks.decoders.anchors import AnchorsDecoder
from litemirror.tasks.decoders.proposals import cell_count
from litemirror.tasks.inference.draft import Draft, Preprocessing
from litemirror.tasks.inference.evidence import Evidence
from litemirror.tasks.inference.families.base import Family
from litemirror.tasks.origins import Origin


@attrs.frozen
class _Detector:
    label: str
    strides: tuple[int, ...]
    anchors_per_layer: int
    keypoints: int
    min_score: float = 0.5
    mean: float = 127.5
    std: float = 127.5
    side: int | None = None


_DETECTORS = (
    _Detector("face", (8, 16, 16, 16), 2, 6),  # Short-range.
    _Detector("face", (16, 32, 32, 32), 2, 6, min_score=0.65),  # Back-camera.
    _Detector("face", (4,), 1, 6, min_score=0.6),  # Full-range.
    _Detector("hand", (8, 16, 16, 16), 2, 7, side=128),  # The first palm detector.
    _Detector("hand", (8, 16, 16, 16), 2, 7, mean=0, std=255),
    _Detector("pose", (8, 16, 32, 32, 32), 2, 4),
)


class MediaPipeDetectors(Family):
    reads_with = AnchorsDecoder
    expects = "a photo in, and 1 x N x (4 + 2 x keypoints) and 1 x N x 1 out, for N anchors"

    @staticmethod
    def recognizes(model: Evidence) -> bool:
        rows = _box_outputs(model)
        return len(model.answers) == 2 and bool(rows) and bool(_known_detector(model, rows[0]))

    def settle(self, model: Evidence, draft: Draft) -> None:
        output = self.choose_output(_box_outputs(model))
        self.choose_output(_score_outputs(model, output), "scores_output")
        _, anchor_count, values = model.shapes[output]
        if draft.settle("keypoints", (values - 4) // 2) * 2 + 4 > values:
            raise self.misfit(f"keypoints is set to {draft.values['keypoints']}")
        if known := _known_detector(model, output):
            self.recognize_kind()
            draft.settle("labels", (known.label,), Origin.FAMILY)
            for key in "strides", "anchors_per_layer", "min_score":
                draft.settle(key, getattr(known, key), Origin.FAMILY)
        usual = AnchorsDecoder()
        strides = draft.values.get("strides", usual.strides)
        per_layer = draft.values.get("anchors_per_layer", usual.anchors_per_layer)
        expected = per_layer * cell_count(model.image_size, strides)
        if expected != anchor_count:
            raise self.misfit(f"strides and anchors_per_layer give N = {expected}")
        if draft.values.get("background_class") is not None:
            raise self.misfit("its one class cannot be the background_class")
        self.settle_labels((), 1)

    def preprocessing(self) -> Preprocessing:
        output = self.choose_output(_box_outputs(self.model))
        known = _known_detector(self.model, output)
        like = known or _DETECTORS[0]
        settings = {"resize": "pad", "antialias": False, "mean": like.mean, "std": like.std}
        usual = Preprocessing("as for MediaPipe's detectors", settings)
        return usual if known else usual.as_guess()


def _box_outputs(model: Evidence) -> list[int]:
    candidates = model.of_rank(3) if model.image else []
    return [at for at in candidates if model.shapes[at][2] >= 4 and _score_outputs(model, at)]


def _score_outputs(model: Evidence, boxes: int) -> list[int]:
    shape = (*model.shapes[boxes][:2], 1)
    return [output for output in model.answers if model.shapes[output] == shape]


def _known_detector(model: Evidence, output: int) -> _Detector | None:
    for known in _DETECTORS:
        anchors = known.anchors_per_layer * cell_count(model.image_size, known.strides)
        has_size = known.side in (None, model.image_size[0])
        if has_size and model.shapes[output][1:] == (anchors, 4 + 2 * known.keypoints):
            return known
    return None
