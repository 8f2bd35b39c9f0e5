import json
import struct
import zlib

import numpy as np
import pytest
from numpy import float32
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import litemirror as lm
import models
from support import photo

PHOTO = photo()
PIXELS = np.asarray(PHOTO.resize((12, 10), Image.BILINEAR))
RAW = models.identity("uint8", (1, 10, 12, 3))
ANY_SIZE = models.identity("uint8", (1, -1, -1, 3))


@pytest.mark.parametrize(
    ("shape", "arrange"),
    [
        ((1, 10, 12, 3), lambda pixels: pixels[None]),
        ((-1, 3, 10, 12), lambda pixels: pixels.transpose(2, 0, 1)[None]),
        ((10, 12, 3), lambda pixels: pixels),
        ((3, 10, 12), lambda pixels: pixels.transpose(2, 0, 1)),
    ],
)
def test_colour_layouts_with_the_metadatas_mean_and_std(shape, arrange):
    model = models.described("float32", shape, mean=[120, 110, 100], std=[60])
    array = lm.load_input(PHOTO, model)
    assert array.flags.c_contiguous
    assert array.tobytes() == arrange((PIXELS - float32([120, 110, 100])) / float32(60)).tobytes()
    assert_array_equal(lm.Interpreter(model).run(array)[0], array)


@pytest.mark.parametrize(
    "shape", [(1, 10, 12, 1), (1, 1, 10, 12), (1, 10, 12), (-1, 10, 12), (10, 12)]
)
def test_grey_layouts(shape):
    grey = np.asarray(PHOTO.convert("L").resize((12, 10), Image.BILINEAR))
    assert_array_equal(
        lm.load_input(PHOTO, models.identity("uint8", shape)), grey.reshape(np.abs(shape))
    )


def test_dynamic_sizes_follow_the_photo_or_the_user():
    assert_array_equal(lm.load_input(PHOTO, ANY_SIZE)[0], PHOTO)
    assert_array_equal(lm.load_input(PHOTO, ANY_SIZE, size=(12, 10))[0], PIXELS)
    assert lm.load_input(PHOTO, models.identity("uint8", (1, 32, -1, 3))).shape == (1, 32, 48, 3)
    with pytest.raises(lm.InvalidShapeError, match="only dynamic axes"):
        lm.load_input(PHOTO, RAW, size=(5, 5))


def test_crop_keeps_the_centre_and_pad_keeps_all():
    square = models.identity("uint8", (1, 64, 64, 3))
    assert_array_equal(lm.load_input(PHOTO, square, resize="crop")[0], np.asarray(PHOTO)[:, 16:80])
    padded = lm.load_input(PHOTO, models.identity("uint8", (1, 96, 96, 3)), resize="pad")[0]
    assert_array_equal(padded, np.pad(np.asarray(PHOTO), [(16, 16), (0, 0), (0, 0)]))
    nearest = lm.load_input(PHOTO, models.identity("uint8", (1, 128, 192, 3)), filter="nearest")
    assert_array_equal(nearest[0], np.asarray(PHOTO).repeat(2, 0).repeat(2, 1))


@pytest.mark.filterwarnings("error")
def test_uint8_takes_the_pixels_as_they_are_unless_the_metadata_says_otherwise():
    shape = (1, 10, 12, 3)
    for model in (
        models.identity("uint8", shape, 0.1, 3),
        models.described("uint8", shape, 1 / 128, 128, mean=[127.5], std=[127.5]),
        models.described("uint8", shape, mean=[127.5], std=[127.5]),
    ):
        assert_array_equal(lm.load_input(PHOTO, model)[0], PIXELS)
    halved = models.described("uint8", shape, 1 / 64, 10, mean=[0], std=[128])
    assert_array_equal(lm.load_input(PHOTO, halved)[0], (PIXELS.astype(int) + 1) // 2 + 10)


@pytest.mark.parametrize(
    ("tensor", "assumed", "expected"),
    [
        (("float32", (1, 10, 12, 3)), "mean 0 and std 255", PIXELS / float32(255)),
        (("int8", (1, 10, 12, 3), 1 / 128, 0), "mean 128 and std 128", PIXELS.astype(int) - 128),
    ],
)
def test_without_metadata_the_assumption_is_spoken(tensor, assumed, expected, recwarn):
    with pytest.warns(lm.AssumedInputWarning, match=f"{assumed}.*mean and std") as caught:
        assert_array_equal(lm.load_input(PHOTO, models.identity(*tensor))[0], expected)
    assert caught[0].filename == __file__
    lm.load_input(PHOTO, models.identity(*tensor), mean=0, std=1)
    assert len(recwarn) == 0


def test_the_recipe_is_a_value_that_prints_and_saves(tmp_path):
    model = models.described("int8", (1, 10, 12, 3), 0.5, 3, mean=[1], std=[2])
    recipe = lm.prepare_input(PHOTO, model, "x", mean=[1, 2, 3], resize="crop").recipe
    assert str(recipe) == (
        "rgb, crop to 12x10 (bilinear), (pixel - [1, 2, 3]) / 2 (user), quantize to int8 with "
        "scale 0.5, zero point 3, NHWC"
    )
    with pytest.raises(AttributeError):
        recipe.width = 1
    recipe.save(tmp_path / "recipe.json")
    stored = json.loads((tmp_path / "recipe.json").read_text())
    assert (stored["kind"], stored["mean"], stored["data_type"]) == ("image", [1, 2, 3], "int8")


@pytest.mark.parametrize(
    ("orientation", "stored_as"),
    [
        (2, Image.FLIP_LEFT_RIGHT),
        (3, Image.ROTATE_180),
        (6, Image.ROTATE_90),
        (8, Image.ROTATE_270),
    ],
)
def test_exif_orientation_is_applied(tmp_path, orientation, stored_as):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PHOTO.transpose(stored_as).save(tmp_path / "a.png", exif=exif)
    assert_array_equal(lm.load_input(tmp_path / "a.png", ANY_SIZE)[0], PHOTO)
    with Image.open(tmp_path / "a.png") as opened:
        assert_array_equal(lm.load_input(opened, ANY_SIZE)[0], PHOTO)


@pytest.mark.parametrize(
    ("mode", "name"),
    [("L", "a.png"), ("1", "a.png"), ("P", "a.gif"), ("LA", "a.png"), ("CMYK", "a.tif")],
)
def test_every_mode_gives_what_it_shows(tmp_path, mode, name):
    PHOTO.convert(mode).save(tmp_path / name)
    assert_array_equal(
        lm.load_input(tmp_path / name, ANY_SIZE)[0], PHOTO.convert(mode).convert("RGB")
    )


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_16_bits_are_scaled_not_clipped(tmp_path, name):
    grey = PHOTO.convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / name)
    assert_array_equal(lm.load_input(tmp_path / name, ANY_SIZE)[0], grey.convert("RGB"))


def test_alpha_is_dropped_and_what_it_hides_is_black():
    pixels = np.uint8([[[9, 9, 9, 0], [9, 9, 9, 1], [9, 9, 9, 255]]])
    assert lm.load_input(Image.fromarray(pixels), ANY_SIZE)[0, 0, :, 0].tolist() == [0, 9, 9]
    rgba = models.identity("uint8", (1, -1, -1, 4))
    assert_allclose(lm.load_input(Image.fromarray(pixels), rgba)[0], pixels)


@pytest.mark.parametrize(
    "options",
    [
        {"mean": [1, 2]},
        {"std": 0},
        {"mean": "x"},
        {"resize": "fit"},
        {"filter": "best"},
        {"men": 1},
    ],
)
def test_an_impossible_setting_is_refused_by_name(options):
    with pytest.raises(lm.InvalidOptionError, match=next(iter(options))):
        lm.load_input(PHOTO, models.identity("float32", (1, 4, 4, 3)), **options)


@pytest.mark.parametrize("shape", [(15600,), (1, 1960), (1, 1, 257), (8, 4, 4, 3), (1, 5, 6, 7)])
def test_a_tensor_that_is_no_image_is_refused(shape):
    with pytest.raises(lm.InvalidShapeError, match="not one image"):
        lm.load_input(PHOTO, models.identity("float32", shape))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_files_are_named(tmp_path):
    PHOTO.save(tmp_path / "whole.png")
    data = (tmp_path / "whole.png").read_bytes()

    def claiming(side):
        header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
        return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]

    for content, cause in [
        (b"", "not an image"),
        (data[: len(data) // 2], "truncated"),
        (claiming(12_000), "limit"),
        (claiming(100_000), "limit"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n", "PostScript"),
    ]:
        (tmp_path / "bad.png").write_bytes(content)
        with pytest.raises(lm.FileError, match=rf"bad\.png.*{cause}"):
            lm.load_input(tmp_path / "bad.png", RAW)
    with pytest.raises(lm.FileError, match="No such file"):
        lm.load_input(tmp_path / "missing.png", RAW)
