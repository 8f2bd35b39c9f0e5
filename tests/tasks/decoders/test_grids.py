"""Heatmaps and depth maps, which have a mask's shape."""

import numpy as np
import pytest
from numpy import float32
from numpy.testing import assert_allclose
from PIL import Image

import litemirror as lm
from litemirror.tasks.result import agreement
from task_models import LOGISTIC, WIDE, giving, task

PADDED = {"resize": "pad"}
RAMP = np.tile(np.arange(1, 17, dtype=float32), (1, 16, 1))


@pytest.mark.parametrize("channels_first", [False, True])
def test_a_point_lies_at_its_heatmaps_peak(channels_first):
    maps = np.zeros((1, 16, 16, 17), float32)
    maps[0, 6, 10, 3] = 0.75
    if channels_first:
        model = giving(maps.transpose(0, 3, 1, 2).copy(), image=(1, 3, 64, 64))
    else:
        model = giving(maps)
    assert task(model, PADDED).run(WIDE).keypoints[3] == lm.Keypoint(80, 16, None, 0.75)


def test_posenets_offsets_have_all_y_before_all_x():
    maps, offsets = np.full((1, 5, 5, 17), -9, float32), np.zeros((1, 5, 5, 34), float32)
    maps[0, 1, 3, 2], offsets[0, 1, 3, [2, 19]] = 0, (4, -5)
    model = giving(offsets, maps, image=(1, 65, 65, 3))
    point = task(model).run(Image.new("RGB", (65, 65))).keypoints[2]
    assert point == lm.Keypoint(3 * 16 - 5, 16 + 4, None, 0.5)


@pytest.mark.parametrize("value", [1 / 21, -4, 6])
def test_class_scores_and_logits_of_as_many_channels_stay_a_mask(value):
    grid = np.full((1, 16, 16, 21), value, float32)
    assert lm.infer_task(giving(grid)).decoder.kind == "mask"


def test_a_landmark_is_drawn_to_its_heatmaps_weighted_mean():
    points, heatmaps = np.zeros((39, 5), float32), np.full((1, 16, 16, 39), -99, float32)
    points[:2, :2] = 20, 24  # In the cell of column 5 and row 6.
    heatmaps[0, 7, [6, 8, 9], 0] = 2  # The last is too far.
    heatmaps[0, 7, 6, 1] = -1  # It is too weak.
    model = giving(points.reshape(1, -1), [[0.75]], heatmaps)
    result = task(model, kind="landmarks").run(Image.new("RGB", (64, 64)))
    assert_allclose([(p.x, p.y) for p in result.keypoints[:2]], [(28, 28), (20, 24)])
    assert (len(result.keypoints), result.presence) == (33, 0.75)


@pytest.mark.parametrize("shape", [(1, 16, 16), (1, 16, 16, 1), (1, 1, 16, 16)])
def test_a_depth_map_is_scaled_to_the_photo(shape):
    image = (1, 3, 64, 64) if shape[1] == 1 else (1, 64, 64, 3)
    result = task(giving(RAMP.reshape(shape), image=image)).run(WIDE)
    expected = np.interp(np.arange(128) + 0.5, np.arange(16) * 8 + 4, RAMP[0, 0])
    assert_allclose(result.depth, np.tile(expected, (64, 1)), atol=1e-5)
    assert result.to_dict()["depth"] == {"width": 128, "height": 64, "min": 1, "max": 16}
    brightness = np.asarray(result.draw().convert("L"))[-1]
    assert brightness[10] < brightness[64] < brightness[120]


def test_what_the_model_did_not_see_has_no_depth():
    depth = task(giving(RAMP), {"resize": "crop"}).run(WIDE).depth
    assert np.isnan(depth[0]).tolist() == [True] * 32 + [False] * 64 + [True] * 32


def test_a_sigmoid_gives_a_mask_unless_a_name_says_depth():
    model = giving(RAMP[..., None], last=LOGISTIC)
    assert lm.infer_task(model).decoder.kind == "mask"
    assert lm.infer_task(model.replace(b"out0", b"disp")).decoder.kind == "depth"


def test_depth_maps_agree_in_proportion_to_their_range():
    far, near = task(giving(RAMP + 1000)), task(giving(RAMP + 1002))
    decoder, expected = far.spec.decoder, far.run(WIDE)
    assert agreement(decoder, expected, task(giving(RAMP + 1000.3)).run(WIDE))
    assert "13.3% of their range" in agreement(decoder, expected, near.run(WIDE)).differences[0]
