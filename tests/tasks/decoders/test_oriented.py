"""Oriented boxes and YOLOX, which have v8's shape."""

import math

import numpy as np
import pytest
from numpy import float32
from numpy.testing import assert_allclose

import litemirror as lm
from litemirror.tasks.answers.boxes import polygon_overlap
from litemirror.tasks.result import agreement
from task_models import WIDE, corners, giving, task

CELLS = 8 * 8 + 4 * 4 + 2 * 2


def oriented(*rows, **settings):
    """Rows of a centre and a size in pixels, two class scores and an angle."""
    table = np.pad(float32(rows), [(0, CELLS - len(rows)), (0, 0)])
    return task(giving(table.T[None].copy()), kind="yolo", variant="obb", **settings)


def test_a_polygon_is_in_the_photo_with_an_upright_box_around_it():
    (found,) = oriented([32, 32, 20, 10, 0, 0.9, math.pi / 2]).run(WIDE).detections
    assert_allclose(found.polygon, [(54, 52), (74, 52), (74, 12), (54, 12)], atol=1e-4)
    assert_allclose(corners(found), [54, 12, 74, 52], atol=1e-4)
    assert (found.index, found.to_dict()["polygon"][0]) == (1, list(found.polygon[0]))


def test_crossing_boxes_stay_and_a_dropped_box_still_suppresses():
    crossing = [32, 32, 30, 4, 0.9, 0, 0.7], [32, 32, 30, 4, 0.8, 0, -0.7]
    assert len(oriented(*crossing).run(WIDE).detections) == 2
    # Their variance is 12, so at 2.5 apart they overlap by 0.75, and at 5 by 0.52.
    chain = [[20 + 2.5 * at, 32, 12, 12, 0.9 - at / 10, 0, 0] for at in range(3)]
    assert len(oriented(*chain).run(WIDE).detections) == 1
    assert len(oriented(*chain, max_overlap=0.76).run(WIDE).detections) == 3
    assert len(oriented(chain[0], chain[2]).run(WIDE).detections) == 2


def test_end_to_end_rows_are_known_by_their_shape_and_not_suppressed():
    rows = np.zeros((1, 300, 7), float32)
    rows[0, :2] = 0.5, 0.5, 0.25, 0.125, 0.75, 3, 0
    detections = task(giving(rows)).run(WIDE).detections
    assert [(found.index, corners(found)) for found in detections] == [(3, [48, 24, 80, 40])] * 2


def test_two_answers_agree_by_their_polygons_and_not_by_the_boxes_around_them():
    def answer(width, height, angle):
        return oriented([32, 32, width, height, 0.9, 0, angle]).run(WIDE)

    decoder, expected = oriented([32, 32, 9, 9, 0, 0, 0]).spec.decoder, answer(30, 6, 0.7)
    assert agreement(decoder, expected, answer(6, 30, 0.7 + math.pi / 2))
    assert not agreement(decoder, expected, answer(30, 6, -0.7))


def test_a_square_and_its_turn_share_an_octagon():
    square, reach = ((1, 1), (1, -1), (-1, -1), (-1, 1)), math.sqrt(2)
    turned = (reach, 0), (0, reach), (-reach, 0), (0, -reach)
    assert polygon_overlap(square, turned) == pytest.approx(1 / math.sqrt(2))
    assert polygon_overlap(square, tuple((x + 5, y) for x, y in square)) == 0


@pytest.mark.parametrize(("angle", "variant"), [(0.7, "obb"), (-0.3, "obb"), (0.001, "v8")])
def test_an_angle_is_told_from_a_class_by_a_trial_run(angle, variant):
    table = np.tile(float32([0.5, 0.5, 0.1, 0.1, 0.001, angle])[None, :, None], CELLS)
    assert lm.infer_task(giving(table)).decoder.variant == variant


def test_yolox_boxes_are_relative_to_their_cells_and_suppress_across_classes():
    table = np.tile(float32([0, 0, -1, -1, 0, 0.2, 0.2]), (CELLS, 1))
    table[64 + 5] = 0.5, 0.25, math.log(2), 0, 0.9, 1, 0  # Stride 16, row 1, column 1.
    table[64 + 6] = -0.5, 0.25, math.log(2), 0, 0.8, 0, 1
    yolox = task(giving(table[None]))
    recipe = yolox.spec.inputs[0]
    assert (recipe.color, recipe.align, recipe.std) == ("bgr", "top_left", (1,))
    (found,) = yolox.run(WIDE).detections
    assert_allclose(corners(found), [16, 24, 80, 56], atol=1e-4)


def test_a_yolox_that_decodes_by_itself_is_known_by_its_objectness():
    table = np.tile(float32([20, 20, 10, 10, 0.001, 0.2, 0.3]), (1, CELLS, 1))
    decoder = lm.infer_task(giving(table)).decoder
    assert (decoder.variant, decoder.strides, decoder.units) == ("yolox", (), "pixels")
