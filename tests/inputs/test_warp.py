"""MediaPipe's one warp from the photo to the tensor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import litemirror as lm
from models import identity
from support import photo

ndimage = pytest.importorskip("scipy.ndimage")

MODEL = identity("uint8", (1, 12, 16, 3))
PIXELS = np.asarray(photo((70, 40)).convert("RGB"))


def sampled(x, y, width, height, degrees, **edge):
    """Pixel i lies at i / size of the rectangle, and whole numbers are the photo's pixels."""
    v, u = np.indices((12, 16)) / [[[12]], [[16]]] - 0.5
    turned = (u * width + 1j * v * height) * np.exp(1j * np.radians(degrees))
    places = y + turned.imag, x + turned.real
    planes = PIXELS.transpose(2, 0, 1).astype(float)
    return np.dstack([ndimage.map_coordinates(p, places, order=1, **edge) for p in planes])


@pytest.mark.parametrize("angle", [0, 33, 180, -90])
def test_a_crop_repeats_the_photos_edge(angle):
    crop = lm.Crop(PIXELS, 60, 10, 50, 45, angle)
    (tensor,) = lm.load_input(crop, MODEL, warp=True, resize="stretch", color="rgb")
    assert_allclose(tensor, sampled(60, 10, 50, 45, angle, mode="nearest"), atol=0.7)


def test_a_padded_photo_lies_on_its_colour():
    (tensor,) = lm.load_input(PIXELS, MODEL, warp=True, resize="pad", pad_color=9, color="rgb")
    assert_allclose(tensor, sampled(35, 20, 70, 52.5, 0, mode="grid-constant", cval=9), atol=0.7)


def test_it_goes_with_no_other_framing():
    with pytest.raises(lm.InvalidOptionError, match="warp must be off"):
        lm.load_input(PIXELS, MODEL, warp=True, transposed=True)
