import numpy as np
import pytest
from numpy import float32
from PIL import Image

import litemirror as lm
import models
from support import DIGITS, SEVEN
from task_models import WIDE, giving, task


def drawn(result):
    return np.asarray(result.draw()).any(axis=2)


@pytest.mark.parametrize("width", [200, 4000])
def test_lines_and_text_grow_with_the_photo(width):
    black = Image.new("RGB", (width, width // 2))
    marks = drawn(task(models.detector()).run(black))
    assert marks.shape == (width // 2, width)
    assert 0.002 < marks[width * 3 // 8, width // 4 : width * 3 // 4].sum() / width < 0.02
    assert not np.asarray(black).any()


def test_a_skeleton_joins_the_sure_points_alone():
    rows = np.zeros((1, 1, 17, 3), float32)
    rows[0, 0, 5], rows[0, 0, 6], rows[0, 0, 11] = (
        (0.25, 0.25, 1),
        (0.25, 0.75, 1),
        (0.9, 0.25, 0.1),
    )
    marks = drawn(task(giving(rows)).run(WIDE))
    assert marks[16, 38:90].all()
    assert not marks[24:].any()


def test_a_tiny_photo_is_enlarged_for_its_label():
    assert min(lm.Task(DIGITS).run(Image.open(SEVEN).resize((8, 8))).draw().size) > 200


def test_any_label_can_be_drawn():
    labels = ["猫\n<b>\x1b", "x" * 5000]
    assert drawn(task(models.detector(), labels=labels).run(WIDE)).any()


def test_what_cannot_be_drawn_says_why():
    with pytest.raises(lm.InvalidOptionError, match="nothing to draw"):
        task(giving([[1, 2]]), kind="raw").run(WIDE).draw()
    with pytest.raises(lm.InvalidOptionError, match="no photo"):
        lm.Task(DIGITS).run(lm.load_input(SEVEN, DIGITS)).draw()
