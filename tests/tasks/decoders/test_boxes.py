import itertools

import pytest
from numpy import int32

import litemirror as lm
import models
from task_models import WIDE, corners, giving, task

BOXES, CLASSES = [[[0, 0, 0.5, 0.25], [0.5, 0.5, 2, 2], [0, 0, 1, 1]]], [[2, 1, 0]]
SCORES, COUNT = [[0.5, 0.75, 0.9]], [2]


def found(result):
    return [(item.index, item.score, corners(item)) for item in result.detections]


def test_the_post_process_operator_tells_its_shuffled_outputs_apart():
    spec = lm.infer_task(models.detector(), labels=["cat", "dog"], color="rgb", resize="stretch")
    assert spec.assumed == ()
    dog, cat = lm.Task(models.detector(), spec).run(WIDE).detections
    assert (dog.label, corners(dog)) == ("dog", [0, 0, 64, 32])
    assert (cat.label, corners(cat)) == ("cat", [64, 0, 128, 64])


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_four_outputs_in_any_order_are_counted_sorted_and_clipped(order):
    model = giving(*([BOXES, CLASSES, SCORES, COUNT][at] for at in order))
    assert found(task(model).run(WIDE)) == [(1, 0.75, [64, 32, 128, 64]), (2, 0.5, [0, 0, 32, 32])]


def test_the_user_sets_the_order_of_a_box_its_units_and_the_least_score():
    model = giving([[[8, 16, 24, 48]]], int32([[3]]), [[0.5]], [1])
    settings = {"kind": "boxes", "box_order": [0, 1, 2, 3], "units": "pixels"}
    assert found(task(model, **settings).run(WIDE)) == [(3, 0.5, [16, 16, 48, 48])]
    assert task(model, **settings, min_score=0.5).run(WIDE).detections == ()


def test_a_first_line_for_the_background_is_skipped_with_a_word():
    spec = lm.infer_task(models.detector(), labels=["???", "cat", "dog"])
    assert spec.decoder.labels == ("cat", "dog")
    assert "'???'" in spec.assumed[-1]


def test_a_class_beyond_the_labels_is_refused():
    with pytest.raises(lm.SuspectOutputError, match="class 2, but there are only 2 labels"):
        task(giving(BOXES, CLASSES, SCORES, COUNT), labels=["a", "b"]).run(WIDE)


def test_a_tensor_in_place_of_a_photo_gives_its_own_pixels():
    array = lm.load_input(WIDE, models.detector())
    assert corners(task(models.detector()).run(array).detections[0]) == [0, 0, 4, 4]


@pytest.mark.filterwarnings("error::litemirror.SuspectOutputWarning")
def test_rows_beyond_the_count_may_hold_anything():
    model = giving(BOXES, CLASSES, [[0.5, 0.75, float("nan")]], COUNT)
    assert len(task(model, kind="boxes", scores_output=2).run(WIDE).detections) == 2
