import numpy as np
import pytest
from numpy import float32
from PIL import Image

import litemirror as lm
from task_models import corners, giving, task


def detector(size, anchors, keypoints, candidates):
    """``candidates`` maps an anchor to its score and its row."""
    rows = np.zeros((1, anchors, 4 + 2 * keypoints), float32)
    logits = np.full((1, anchors, 1), -1000, float32)
    for anchor, (score, row) in candidates.items():
        rows[0, anchor, : len(row)] = row
        logits[0, anchor] = np.log(score / (1 - score))
    return giving(logits, rows, image=(1, size, size, 3))


@pytest.mark.parametrize(
    ("size", "anchors", "keypoints", "anchor", "centre", "mean"),
    [
        (128, 896, 6, 2 * (16 * 3 + 5) + 1, (44, 28), 127.5),
        (128, 896, 6, 512 + 6 * (8 * 2 + 3) + 5, (56, 40), 127.5),
        (192, 2304, 6, 48 * 10 + 7, (30, 42), 127.5),
        (192, 2016, 7, 1152 + 6 * (12 * 1 + 2), (40, 24), 0),
        (224, 2254, 4, 1568 + 392 + 6 * (7 * 2 + 1), (48, 80), 127.5),
    ],
)
def test_each_of_mediapipes_detectors(size, anchors, keypoints, anchor, centre, mean):
    found = task(detector(size, anchors, keypoints, {anchor: (0.9, [1, 2, 10, 20, -3, 4])}))
    assert (found.spec.inputs[0].mean, found.spec.inputs[0].resize) == ((mean,), "pad")
    (thing,) = found.run(Image.new("RGB", (size, size))).detections
    x, y = centre
    assert corners(thing) == pytest.approx([x - 4, y - 8, x + 6, y + 12])
    assert len(thing.keypoints) == keypoints
    assert (thing.keypoints[0].x, thing.keypoints[0].y) == pytest.approx((x - 3, y + 4))


def test_overlapping_candidates_are_averaged_by_score():
    candidates = {106: (0.9, [0, 0, 20, 20]), 107: (0.6, [5, 0, 20, 20]), 400: (0.7, [0, 0, 8, 8])}
    model = detector(128, 896, 6, candidates | {300: (0.4, [0, 0, 8, 8])})
    first, second = task(model).run(Image.new("RGB", (128, 128))).detections
    assert (first.score, second.score) == pytest.approx((0.9, 0.7))
    assert corners(first) == pytest.approx([36, 18, 56, 38])


def test_other_anchors_are_set_by_the_user_and_must_add_up():
    model = detector(64, 16, 0, {5: (0.9, [0, 0, 8, 8])})
    assert lm.infer_task(model).decoder.kind == "raw"
    own = task(model, kind="anchors", strides=[16], anchors_per_layer=1)
    assert corners(own.run(Image.new("RGB", (64, 64))).detections[0]) == [20, 20, 28, 28]
    with pytest.raises(lm.InvalidOptionError, match="N = 32"):
        task(model, kind="anchors", strides=[16])


@pytest.mark.parametrize(("side", "anchors", "mean"), [(128, 896, 127.5), (192, 2016, 0)])
def test_the_two_palm_detectors_take_different_ranges(side, anchors, mean):
    outputs = np.zeros((1, anchors, 18), np.float32), np.zeros((1, anchors, 1), np.float32)
    spec = lm.infer_task(giving(*outputs, image=(1, side, side, 3)))
    assert (spec.decoder.kind, spec.inputs[0].mean) == ("anchors", (mean,))
