"""HEIC and AVIF photos whose colour tags say HDR or a wide gamut."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from inputs import hdr
from inputs.test_photos import PHOTO, pixels, saved

WHITE = np.full((1, 1, 3), 255)


def test_the_tests_white_is_that_of_bt2408():
    assert hdr.signal(WHITE, hdr.BT2020, hdr.PQ) == pytest.approx(0.58, abs=0.002)
    assert hdr.signal(WHITE, hdr.BT2020, hdr.HLG) == pytest.approx(0.75, abs=0.002)


@pytest.mark.parametrize(("primaries", "transfer"), hdr.SPACES)
def test_a_heic_becomes_srgb(primaries, transfer):
    levels = np.rint(65535 * hdr.signal(PHOTO, primaries, transfer)).astype("<u2")
    file = io.BytesIO()
    tags = {"color_primaries": primaries, "transfer_characteristics": transfer}
    heif = pillow_heif.from_bytes("RGB;16", PHOTO.size, levels.tobytes())
    heif.save(file, quality=-1, chroma=444, matrix_coefficients=9, full_range_flag=1, **tags)
    assert np.abs(pixels(file).astype(int) - PHOTO).mean() < 2


@pytest.mark.parametrize(("primaries", "transfer"), hdr.SPACES)
def test_an_avif_becomes_srgb(primaries, transfer):
    if ".avif" not in Image.registered_extensions():
        pytest.skip("this Pillow has no AVIF")
    levels = np.rint(255 * hdr.signal(PHOTO, primaries, transfer)).astype(np.uint8)
    file = saved(Image.fromarray(levels), "AVIF", quality=100, subsampling="4:4:4")
    content = bytearray(file.getvalue())
    struct.pack_into(">2H", content, content.index(b"colrnclx") + 8, primaries, transfer)
    assert np.abs(pixels(io.BytesIO(content)).astype(int) - PHOTO).mean() < 3
