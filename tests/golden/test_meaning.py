"""Outputs are judged by what they mean, and a folder that cannot judge is not written."""

import numpy as np
import pytest
from numpy import float32

import litemirror as lm
import models
from dumping import causes, named, record, recorded, verify
from support import photo
from task_models import giving

PEOPLE = [(0.2, 0.5, 0.9, 0), (0.6, 0.5, 0.8, 0), (0.8, 0.2, 0.252, 1)]
"""The centre, the score and the class of each detection."""


def record_photo(content, golden, **decoder):
    """For a model whose outputs do not depend on its image."""
    return record(content, photo(), golden, task={"decoder": decoder}, normalization="0..1")


def yolo_table(found):
    """84 candidates, as a 64x64 input has, with weak scores where nothing is found."""
    random = np.random.default_rng(0)
    table = np.vstack([random.uniform(0.1, 0.9, (4, 84)), random.uniform(0, 0.02, (2, 84))])
    for column, (x, y, score, index) in enumerate(found):
        table[:4, column] = x, y, 0.2, 0.3
        table[4 + index, column] = score
    return float32(table[None])


def record_yolo(golden, found):
    task = {"decoder": {"kind": "yolo", "labels": ["person", "dog"]}}
    return record(giving(yolo_table(found)), photo((64, 64)), golden, task=task)


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (PEOPLE[::-1], None),
        (PEOPLE[:2], None),
        ([*PEOPLE, (0.4, 0.8, 0.253, 1)], None),
        (PEOPLE[::2], "The second person is missing"),
        ([*PEOPLE, (0.4, 0.8, 0.7, 1)], "There is an extra dog"),
        ([(0.2, 0.5, 0.9, 1), *PEOPLE[1:]], "The first person has become dog"),
        ([(0.25, 0.5, 0.9, 0), *PEOPLE[1:]], "The first person has moved"),
        ([(0.2, 0.5, 0.85, 0), *PEOPLE[1:]], "The first person scores 0.85, not 0.9"),
    ],
)
def test_detections_are_matched_as_sets(golden, found, words):
    record_yolo(golden, PEOPLE)
    report = verify(golden, case0_output0=yolo_table(found))
    assert report.ok == (words is None)
    assert all(words in finding.message for finding in report.findings)


def test_a_detection_whose_classes_tie_may_have_either(golden):
    table = yolo_table(PEOPLE)
    table[0, 4:, 0] = 0.601, 0.6
    record(giving(table), photo((64, 64)), golden, task={"decoder": {"kind": "yolo"}})
    for scores, is_right in ((0.6, 0.601), True), ((0.6, 0.9), False):
        table[0, 4:, 0] = scores
        assert verify(golden, case0_output0=table).ok == is_right


def test_where_nothing_is_detected_the_tensor_is_judged_too(golden):
    assert record_yolo(golden, [])["inconclusive"] == []
    table = yolo_table([])
    no_scores = table * float32([1, 1, 1, 1, 0, 0])[:, None]
    assert verify(golden, case0_output0=table * float32(1.01)).ok
    for wrong in table * 0, table / 2, table[..., ::-1], no_scores, table * np.nan:
        assert causes(verify(golden, case0_output0=wrong)) == ("output", ["output_mismatch"])


def test_the_rows_of_a_list_may_change_places_and_its_outputs_may_not(golden):
    record(models.detector(), photo(), golden)
    scores, boxes, count, classes = recorded(golden)
    assert (scores[0, 2], classes[0, 2], boxes[0, 2].any()) == (0, 0, False)  # Beyond the count.
    swap = [1, 0, 2]
    assert verify(golden, **named([scores[:, swap], boxes[:, swap], count, classes[:, swap]])).ok
    (finding,) = verify(golden, case0_output1=boxes * 0).findings
    assert (finding.file, "is missing" in finding.message) == ("case0_output1.bin", True)
    report = verify(golden, **named([boxes, classes, scores, count]))
    assert causes(report) == ("output", ["swapped_outputs"] * 4)


@pytest.mark.parametrize(
    ("scores", "is_right"),
    [
        ([0.4499, 0.4501, 0.1], True),
        ([0.4, 0.5, 0.1], False),
        ([0.4501, 0.4499, 0], False),
        ([0.4501, 0.4499, np.nan], False),
    ],
)
def test_classes_that_tie_may_change_places(golden, scores, is_right):
    record_photo(giving([[0.4501, 0.4499, 0.1]]), golden, kind="classes")
    assert verify(golden, case0_output0=float32(scores)).ok == is_right


def test_a_mask_is_judged_by_overlap_and_by_the_size_of_its_scores(golden):
    scores = np.random.default_rng(0).normal(size=(1, 64, 64, 2)).astype(float32)
    scores[:, :32, :, 1] += 20
    record_photo(giving(scores), golden, kind="mask")
    one_pixel, shifted = scores.copy(), np.roll(scores, 8, axis=1)
    one_pixel[0, 40, 40] = scores[0, 40, 40, ::-1]
    assert verify(golden, case0_output0=one_pixel).ok
    assert "of its pixels differ" in str(verify(golden, case0_output0=shifted))
    assert not verify(golden, case0_output0=scores / 2)


def disc(radius=100, down=0, right=0):
    """Where a disc lies in a grid of 256 by 256."""
    rows, columns = np.ogrid[-128:128, -128:128]
    return np.hypot(rows - down, columns - right) < radius


def record_mask(golden, dtype, mask):
    """Gives the function that makes the model's output for a mask."""

    def scores(cells):
        return (cells[None, ..., None] * (100 if dtype == "uint8" else 1)).astype(dtype)

    content = giving(scores(mask), scale=(0.01, 0) if dtype == "uint8" else None)
    record_photo(content, golden, kind="mask", values="probability")
    return scores


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(("down", "right"), [(0, 1), (-1, 0), (1, -1), (5, 2)])
def test_a_mask_that_is_shifted_fails_however_well_it_overlaps(golden, dtype, down, right):
    horizon = np.arange(256)[:, None] + np.arange(256) > 200
    scores = record_mask(golden, dtype, disc() ^ horizon)
    shifted = np.roll(disc() ^ horizon, (down, right), (0, 1))
    shifted[::40, ::40] ^= True
    report = verify(golden, case0_output0=scores(shifted))
    assert causes(report) == ("output", ["output_mismatch"])
    assert f"shifted by {right} column(s) and {down} row(s)" in report.findings[0].message


def test_a_quantized_mask_may_grow_and_fray_but_not_shift(golden):
    scores = record_mask(golden, "uint8", disc())
    frayed = disc(100 + np.random.default_rng(0).uniform(-1, 1, (256, 256)))
    for mask in disc(100.5), disc(99.5), frayed:
        assert verify(golden, case0_output0=scores(mask)).ok
    assert not verify(golden, case0_output0=scores(disc(right=1)))


def test_keypoints_count_where_they_are_in_sight(golden):
    points = np.random.default_rng(0).uniform(0.5, 0.9, (1, 1, 17, 3)).astype(float32)
    points[0, 0, 5, 2] = 0.1
    record(giving(points), photo(), golden)
    hidden, seen = points.copy(), points.copy()
    hidden[0, 0, 5, :2] = 0
    seen[0, 0, 6, 0] -= 0.25
    assert verify(golden, case0_output0=hidden).ok
    assert "Keypoint 6 is 16 pixels off" in str(verify(golden, case0_output0=seen))


def test_a_row_that_was_only_guessed_to_be_classes_is_judged_in_parts_too(golden):
    row = float32([[*range(500, 520), *np.linspace(0.1, 0.2, 20)]])
    assert record_photo(giving(row), golden)["task"]["decoder"]["kind"] == "classes"
    assert not verify(golden, case0_output0=row * (row > 1))


def test_an_output_that_the_decoder_does_not_read_is_judged_by_its_values(golden):
    other = float32([[[1, 2], [3, 4]]])
    record_photo(giving([[0.1, 0.9]], other), golden, kind="classes")
    assert not verify(golden, case0_output1=other * float32(1.01))


@pytest.mark.parametrize("shape", [(1, 100, 6), (1, 6, 100), (600,)])
def test_without_a_decoder_each_part_has_its_own_tolerance(golden, shape):
    values = np.random.default_rng(0).uniform(0.5, 1, shape).astype(float32)
    small = {(1, 100, 6): np.s_[..., 4:], (1, 6, 100): np.s_[:, 4:], (600,): np.s_[400:]}[shape]
    values *= 1e4
    values[small] *= 1e-7
    lm.record_golden(models.identity("float32", shape), values, golden)
    assert verify(golden, case0_output0=values * float32(1 + 5e-6)).ok
    values[small] *= 0.95
    assert causes(verify(golden, case0_output0=values)) == ("output", ["output_mismatch"])


@pytest.mark.parametrize(
    ("cases", "words"),
    [
        ([[0, 0, 0]], "Blank outputs would pass"),
        ([[2, 0, 1]], "Blank or halved or shuffled outputs would pass"),
        ([[90, 91, 92]], "Shuffled outputs would pass"),
        ([[90, 10, 0], [91, 10, 0]], "Another case's outputs would pass. Add a case"),
    ],
)
def test_a_folder_that_would_pass_wrong_outputs_is_not_written(golden, cases, words):
    content = models.identity("uint8", (3,), 0.1, 0)
    with pytest.raises(lm.SuspectOutputError, match=words):
        lm.record_golden(content, list(np.uint8(cases)), golden)
    assert list(golden.parent.iterdir()) == []


def test_one_telling_case_is_enough_and_the_others_are_noted(golden):
    content = models.identity("uint8", (3,), 0.1, 0)
    lm.record_golden(content, list(np.uint8([[0, 0, 0], [90, 10, 0]])), golden)
    report = verify(golden)
    assert report.ok
    assert "would pass in case(s) 0." in report.to_dict()["notes"][0]
