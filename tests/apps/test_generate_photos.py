"""What a module keeps of the photos that its test was given."""

import numpy as np
import pytest

import litemirror as lm
import models
from apps.test_generate import contents
from support import photo

LARGE = photo((408, 306)).resize((3264, 2448))


def test_a_large_photo_is_shrunk_and_loses_its_name(tmp_path):
    LARGE.save(tmp_path / "my_kitchen.jpg")
    inputs = [tmp_path / "my_kitchen.jpg"]
    lm.generate(models.detector(), "kotlin", tmp_path / "app", module=True, inputs=inputs)
    files = contents(tmp_path / "app").values()
    assert sum(map(len, files)) < 2_500_000
    assert not any(b"kitchen" in content for content in files)


@pytest.mark.parametrize(
    ("source", "max_pixels"),
    [
        (lm.Crop(LARGE, 2000, 900, 200, 100), 204 * 104),
        (lm.Crop(LARGE, 3200, 50, 300, 300, 30), 280 * 260),
        (lm.Crop(lm.Crop(LARGE, 1500, 1200, 2400, 2000, 10), 900, 700, 800, 600, -40), 720 * 540),
    ],
    ids=["small", "over the corner", "of a crop"],
)
def test_a_crop_keeps_only_its_region_and_shows_the_same(source, max_pixels, tmp_path):
    content = models.identity("float32", (1, 32, 32, 3))
    settings = {"decoder": "raw", "normalization": "0..1", "color": "rgb", "resize": "stretch"}
    lm.generate(content, "kotlin", tmp_path, name="Net", inputs=[source], **settings)
    assert (tmp_path / "NetCases/case0_source0.bin").stat().st_size <= 4 * max_pixels
    recorded = np.fromfile(tmp_path / "golden/case0_input0.bin", "f4")
    whole = lm.Task(content, **settings).run(source).outputs[0].ravel()
    assert np.abs(recorded - whole).mean() < 0.005 * np.ptp(whole)
