"""When two models give the same answer, at the tolerances for two exports."""

import numpy as np
import pytest
from numpy import float32

from litemirror.tasks import result
from litemirror.tasks.answers.gaps import Tolerance
from support import photo
from task_models import giving, task


def agreement(first, second, tolerance=None, **decoder):
    """Of two models that give these outputs."""
    ours, theirs = (task(giving(*outputs), **decoder) for outputs in (first, second))
    return result.agreement(ours.spec.decoder, ours.run(photo()), theirs.run(photo()), tolerance)


def test_classifiers_agree_by_their_best_class():
    sure = [[[0.7, 0.2, 0.1]]]
    close = agreement(sure, [[[0.4, 0.35, 0.25]]], kind="classes")
    assert (bool(close), close.largest) == (True, "class 0 scores 0.4, not 0.7")
    assert close.distance == pytest.approx(0.3)
    other = agreement(sure, [[[0.3, 0.6, 0.1]]], kind="classes")
    assert other.differences == ("the best class is class 1, not class 0",)
    assert other.distance > 1
    assert agreement(sure, sure, kind="classes").distance == 0


def test_a_model_whose_scores_all_tie_agrees_with_no_other():
    assert not agreement([[[0.2, 0.7, 0.1]]], [[[0.3, 0.3, 0.3]]], kind="classes")


def test_each_head_has_its_own_best_class():
    decoder = {"kind": "classes", "other_heads": [{"output": 1, "labels": ["day", "night"]}]}
    found = agreement([[[0.9, 0.1]], [[0.6, 0.4]]], [[[0.9, 0.1]], [[0.4, 0.6]]], **decoder)
    assert found.differences == ("the best class is night, not day",)


def test_every_row_of_a_batch_counts():
    found = agreement([[[0.9, 0.1], [0.8, 0.2]]], [[[0.9, 0.1], [0.2, 0.8]]], kind="classes")
    assert found.differences == ("in row 1, the best class is class 1, not class 0",)


def boxes(*rows):
    """The four outputs of a post-process, from rows of top, left, bottom, right and score."""
    table = np.zeros((1, 4, 5), float32)
    table[0, : len(rows)] = rows
    return table[..., :4], table[..., 4] * 0, table[..., 4], float32([len(rows)])


BIG, SMALL = (0.1, 0.1, 0.6, 0.6, 0.9), (0.7, 0.7, 0.9, 0.9, 0.8)


@pytest.mark.parametrize(
    ("rows", "differences"),
    [
        ([BIG, SMALL, (0, 0.8, 0.1, 0.9, 0.35)], []),
        ([BIG, SMALL, (0.1, 0.25, 0.6, 0.75, 0.8)], []),
        ([BIG], ["the second cat is missing (it scored 0.80)"]),
        (
            [(0.1, 0.1, 0.6, 0.35, 0.9), SMALL],
            ["the first cat has moved: its boxes overlap by 51.0%"],
        ),
    ],
    ids=["a weak one comes", "one is all but suppressed", "one goes", "one shrinks"],
)
def test_detections(rows, differences):
    found = agreement(
        boxes(BIG, SMALL), boxes(*rows), kind="boxes", scores_output=2, labels=["cat"]
    )
    assert list(found.differences) == differences


def test_embeddings_agree_by_their_direction():
    assert agreement([[[3, 4]]], [[[6, 8]]], kind="embedding")
    turned = agreement([[[3, 4]]], [[[4, 3]]], Tolerance(embedding=0.01), kind="embedding")
    assert turned.differences == ("the embedding has a cosine of 0.96 with the expected one",)
    assert not agreement([[[3, 4]]], [[[0, 0]]], kind="embedding")


def test_pictures_agree_by_their_pixels():
    picture = float32(np.asarray(photo())[None])
    decoder = {"kind": "image", "mean": 0, "std": 1}
    assert agreement([picture], [picture + 3], **decoder)
    assert not agreement([picture], [picture[:, ::-1].copy()], **decoder)


def test_raw_outputs_are_paired_in_any_order():
    first, second = [[1, 2, 3]], [[40, 9, 60]]
    assert agreement([first, second], [second, [[1, 2, 3.1]]], kind="raw")
    assert not agreement([first, second], [second, [[1, 2, 4]]], kind="raw")
    assert not agreement([first], [[[1, 2, np.nan]]], kind="raw")
