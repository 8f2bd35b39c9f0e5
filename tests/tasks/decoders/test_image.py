import numpy as np
import pytest
from numpy import float32
from numpy.testing import assert_array_equal

import litemirror as lm
from support import photo
from task_models import TANH, WIDE, giving, rgb_output, task, with_outputs

PIXELS = np.asarray(photo((16, 16)))[None]
SMALL = (1, 8, 8, 3)


def test_the_metadata_gives_the_pixels_as_value_minus_mean_over_std():
    metadata = with_outputs(rgb_output(-1, 1 / 127.5))
    model = giving(float32(PIXELS / 127.5 - 1), dtype="uint8", metadata=metadata)
    assert lm.infer_task(model, color="rgb", resize="stretch").assumed == ()
    result = lm.Task(model).run(WIDE)
    assert_array_equal(result.image, PIXELS[0])
    assert_array_equal(result.draw(), PIXELS[0])


@pytest.mark.parametrize(
    "model",
    [
        giving(float32(PIXELS), image=SMALL),
        giving(float32(PIXELS / 255), image=SMALL),
        giving(float32(np.arctanh((PIXELS / 127.5 - 1) * 0.99999)), image=SMALL, last=TANH),
        giving(np.ascontiguousarray(float32(PIXELS).transpose(0, 3, 1, 2)), image=(1, 3, 8, 8)),
        giving(np.int8(PIXELS.astype(int) - 128), image=SMALL, scale=(0.02, 5)),
    ],
    ids=["0 to 255", "0 to 1", "tanh", "channels first", "int8"],
)
def test_a_bare_models_range_is_guessed_and_said(model):
    assert "assumed that black is" in lm.infer_task(model).assumed[-1]
    assert_array_equal(task(model).run(WIDE).image, PIXELS[0])


def test_values_beyond_the_range_are_clipped():
    model = giving(float32([-5, 300, 1.5, 0]).reshape(1, 2, 2, 1))
    assert_array_equal(task(model, kind="image", mean=0, std=1).run(WIDE).image, [[0, 255], [2, 0]])
