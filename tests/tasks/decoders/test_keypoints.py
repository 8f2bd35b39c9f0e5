import numpy as np
import pytest
from numpy import float32, uint8

import litemirror as lm
from task_models import WIDE, giving, labelled, task, with_outputs


def test_movenets_rows_are_y_x_and_score_of_raw_pixels():
    movenet = task(giving(np.tile(float32([0.25, 0.75, 0.5]), (1, 1, 17, 1))))
    assert movenet.run(WIDE).keypoints == (lm.Keypoint(96, 16, None, 0.5),) * 17
    assert (movenet.spec.inputs[0].mean, movenet.spec.inputs[0].std) == ((0,), (1,))


def test_landmarks_are_pixels_and_share_their_presence():
    model = giving([[np.log(3)]], np.tile(float32([16, 48, -4]), (1, 1, 1, 468)))
    points = task(model).run(lm.Crop(WIDE, 64, 32, 32, 32)).keypoints
    assert len(points) == 468
    assert (points[0].x, points[0].y, points[0].z) == pytest.approx((56, 40, -2))
    assert points[0].score == pytest.approx(0.75)


def test_the_user_sets_another_order_on_quantized_rows():
    model = giving(uint8([[[2, 9, 1], [4, 9, 3]]]), scale=(0.25, 0))
    points = task(model, kind="keypoints", order="x_y").run(WIDE).keypoints
    assert points == (lm.Keypoint(64, 16), lm.Keypoint(128, 48))


def test_a_hand_has_landmarks_though_another_output_has_labels():
    metadata = with_outputs({}, {}, labelled("hands"))
    model = giving(
        np.ones((1, 63), float32), [[0]], [[1]], metadata=metadata, files={"hands": "l\nr"}
    )
    assert len(task(model).run(WIDE).keypoints) == 21


def test_a_hands_depth_is_divided_by_0_4():
    model = giving(np.tile(float32([16, 48, -4]), (1, 21)), [[1]])
    assert task(model).run(WIDE.resize((64, 64))).keypoints[0].z == pytest.approx(-10)


def test_no_point_of_an_absent_body_scores_over_its_presence(tmp_path):
    model = giving(np.tile(float32([16, 48, 0, 5, 5]), (1, 39)), [[0.006]])
    assert [point.score for point in task(model).run(WIDE).keypoints] == pytest.approx([0.006] * 39)
    manifest = lm.record_golden(model, [WIDE], tmp_path / "golden", accept_guesses=True)
    assert "needs a Crop" in manifest["notes"][0]
    code = lm.generate(
        model, "swift", tmp_path / "app", name="Pose", inputs=[WIDE], accept_guesses=True
    )
    assert "note: In case 0" in str(code)
    assert "needs a Crop" in code.notes[0]
