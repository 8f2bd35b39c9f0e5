"""Image files as cameras and editors save them."""

import io
import pickle
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageDraw, ImageOps, ImageSequence

import litemirror as lm
import models
from support import in_child, photo

pytestmark = pytest.mark.filterwarnings("error::litemirror.AssumedInputWarning")

PHOTO = photo()
ANY_SIZE = lm.Model.load(models.identity("uint8", (1, -1, -1, 3)))
WITH_ALPHA = lm.Model.load(models.identity("uint8", (1, -1, -1, 4)))
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file


def pixels(source, **options):
    return lm.load_input(source, ANY_SIZE, **options)[0]


def turned_by(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def display_p3():
    """sRGB's profile with the primaries of Display P3, adapted to D50. The two share a curve."""
    profile = bytearray(SRGB)
    for tag, primary in {
        b"rXYZ": (0.51512, 0.24120, -0.00105),
        b"gXYZ": (0.29198, 0.69225, 0.04189),
        b"bXYZ": (0.15710, 0.06657, 0.78407),
    }.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in primary))
    return bytes(profile)


def p3_in_srgb(image):
    """By the two standards' curve and the matrix between their primaries."""
    levels = np.asarray(image) / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    matrix = [[1.22494, -0.22494, 0], [-0.04206, 1.04206, 0], [-0.01964, -0.07864, 1.09827]]
    light = np.clip(light @ np.transpose(matrix), 0, 1)
    return 255 * np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_exif_orientation_is_applied(orientation, format):
    file = saved(PHOTO, format, exif=turned_by(orientation))
    shown = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert_array_equal(pixels(file), shown)
    assert_array_equal(pixels(Image.open(file)), shown)
    small = {"size": (20, 30), "antialias": False}
    assert_array_equal(pixels(file, **small), pixels(shown, **small))


def test_a_photo_that_is_read_in_strips_gives_the_bytes_of_the_whole():
    large = photo((1800, 1300))
    large.getexif()[0x0112] = 6
    large.info["icc_profile"] = display_p3()
    profiles = io.BytesIO(display_p3()), ImageCms.createProfile("sRGB")
    whole = ImageCms.profileToProfile(large, *profiles).transpose(Image.ROTATE_270)
    expected = whole.resize((50, 1800), Image.BILINEAR).resize((50, 40), Image.BILINEAR)
    prepared = lm.prepare_input(large, ANY_SIZE, size=(50, 40))
    assert_array_equal(prepared.array[0], expected)
    assert_array_equal(prepared.placements[0].photo(), whole)
    small = {"size": (50, 40), "antialias": False}
    assert_array_equal(pixels(large, **small), pixels(np.asarray(whole), **small))
    assert_array_equal(
        pixels(lm.Crop(large, 650, 900, 1300, 1800), **small), pixels(large, **small)
    )


@pytest.mark.parametrize(
    ("mode", "format"), [("L", "PNG"), ("1", "PNG"), ("P", "GIF"), ("LA", "PNG"), ("CMYK", "TIFF")]
)
def test_every_mode_gives_what_it_shows(mode, format):
    image = PHOTO.convert(mode)
    assert_array_equal(pixels(saved(image, format)), image.convert("RGB"))


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_16_bits_are_scaled_not_clipped(format):
    grey = PHOTO.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert_array_equal(pixels(saved(deep, format)), grey.convert("RGB"))


def test_wide_integers_give_their_levels_or_are_refused():
    def tiff(levels, data_type):
        return saved(Image.fromarray(np.array([levels], data_type)), "TIFF")

    assert pixels(tiff([0, 100, 255], np.int32))[0, :, 0].tolist() == [0, 100, 255]
    pgm = io.BytesIO(b"P5 2 1 65535\n" + struct.pack(">2H", 25700, 65535))
    assert pixels(pgm)[0, :, 0].tolist() == [100, 255]
    unknown = [([0, 25700], np.int32), ([0, 255], np.uint16), ([0, 70000], np.int32)]
    for levels, data_type in *unknown, ([-1, 9], np.int32), ([0, 1], np.float32):
        with pytest.raises(lm.FileError, match="range"):
            pixels(tiff(levels, data_type))


def test_transparency_is_warned_of_or_put_on_a_background():
    ink = np.uint8([[[9, 9, 9, 0], [9, 9, 9, 1], [9, 9, 9, 128], [9, 9, 9, 255]]])
    file = saved(Image.fromarray(ink))
    chalk = Image.fromarray(ink | np.uint8([240, 240, 240, 0]))
    with pytest.warns(lm.AssumedInputWarning, match="transparent.*background"):
        assert pixels(chalk)[0, :, 0].tolist() == [0, 249, 249, 249]
    assert pixels(file, background=(255, 0, 0))[0, :, :2].T.tolist() == [
        [255, 254, 132, 9],
        [0, 0, 5, 9],
    ]
    assert_array_equal(lm.load_input(file, WITH_ALPHA)[0], ink)
    palette = saved(Image.new("P", (2, 2)), "GIF", transparency=0)
    assert (pixels(palette, background=255) == 255).all()
    assert_array_equal(pixels(saved(PHOTO.convert("RGBA"))), PHOTO)


@pytest.mark.parametrize(
    ("color", "paper_alpha", "ink_alpha"),
    [((0, 0, 0), 0, 255), ((10, 20, 120), 0, 255), ((255, 255, 255), 1, 255), ((200, 9, 9), 0, 0)],
)
@pytest.mark.parametrize("ink_rows", [2, 18])
def test_an_image_that_is_only_in_its_alpha_needs_a_background(
    color, paper_alpha, ink_alpha, ink_rows
):
    image = Image.new("RGBA", (20, 20), (*color, paper_alpha))
    image.paste((*color, ink_alpha), (0, 0, 20, ink_rows))
    with pytest.raises(lm.FileError, match="erase") as caught:
        pixels(saved(image))
    assert caught.value.arguments == ("background",)
    assert pixels(saved(image), background=128)[19, 0].tolist() == [128] * 3


def test_a_dark_photo_with_round_corners_is_not_erased():
    dark, alpha = PHOTO.point(lambda level: level // 8), Image.new("L", PHOTO.size)
    ImageDraw.Draw(alpha).rounded_rectangle((0, 0, *PHOTO.size), 20, 255)
    image = Image.merge("RGBA", [*dark.split(), alpha])
    with pytest.warns(lm.AssumedInputWarning, match="transparent"):
        assert_array_equal(pixels(image)[20:-20], np.asarray(dark)[20:-20])


def test_a_fourth_channel_is_resized_as_pillow_does_and_is_clear_in_the_padding():
    image = PHOTO.convert("RGBA")
    image.putalpha(photo(seed=1).convert("L"))
    expected = image.resize((96, 20), Image.BILINEAR)
    assert_array_equal(lm.load_input(image, WITH_ALPHA, size=(96, 20))[0], expected)
    padded = lm.load_input(PHOTO, WITH_ALPHA, size=(96, 66), resize="pad", pad_color=7)[0]
    assert_array_equal(padded[1:-1], PHOTO.convert("RGBA"))
    assert padded[0, 0].tolist() == [7, 7, 7, 0]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_display_p3_becomes_srgb(mode):
    image = PHOTO.convert(mode)
    prepared = lm.prepare_input(saved(image, icc_profile=display_p3()), ANY_SIZE)
    assert_allclose(prepared.array[0], p3_in_srgb(image.convert("RGB")), atol=1.5)
    assert np.abs(prepared.array[0] - np.asarray(image.convert("RGB"), int)).max() > 10
    # The photo for drawing is converted once, also in another process.
    drawn = pickle.loads(pickle.dumps(prepared.placements[0])).photo()
    assert_array_equal(pixels(drawn), prepared.array[0])


def test_a_profile_that_is_srgb_or_for_other_colours_changes_nothing_and_a_broken_one_is_named():
    assert_array_equal(pixels(saved(PHOTO, icc_profile=SRGB)), PHOTO)
    grey = PHOTO.convert("L")
    assert_array_equal(pixels(saved(grey, icc_profile=display_p3())), grey.convert("RGB"))
    with pytest.warns(lm.AssumedInputWarning, match="colour profile"):
        assert_array_equal(pixels(saved(PHOTO, icc_profile=SRGB[:200])), PHOTO)


def test_an_iphones_heic_opens_upright_and_in_srgb(tmp_path):
    heic, lossless = tmp_path / "IMG_0001.HEIC", {"quality": -1, "chroma": 444}
    pillow_heif.from_bytes("RGB", PHOTO.size, PHOTO.tobytes()).save(
        heic,
        exif=turned_by(6).tobytes(),
        icc_profile=display_p3(),
        matrix_coefficients=0,
        **lossless,
    )
    code = """
        import sys, numpy, litemirror as lm, models
        array = lm.load_input(sys.argv[1], models.identity("uint8", (1, -1, -1, 3)))
        numpy.save(sys.argv[2], array[0])
    """
    in_child(code, heic, tmp_path / "array.npy")  # There, nothing has registered the format.
    assert_allclose(np.load(tmp_path / "array.npy"), np.rot90(p3_in_srgb(PHOTO), -1), atol=1.5)
    with pytest.raises(lm.FileError, match=r"\A.*the file.*\Z"):
        pixels(io.BytesIO(heic.read_bytes()[:2000]))


def test_a_file_object_stays_open_and_needs_no_name(tmp_path):
    PHOTO.save(tmp_path / "a.png")
    np.save(tmp_path / "a.npy", np.asarray(PHOTO))
    for name in "a.png", "a.npy":
        with open(tmp_path / name, "rb") as file:
            assert_array_equal(pixels(file), PHOTO)
            assert not file.closed
        assert_array_equal(pixels(io.BytesIO((tmp_path / name).read_bytes())), PHOTO)


def test_a_placement_holds_the_file_and_not_its_pixels(tmp_path):
    path, large = tmp_path / "a.jpg", photo((600, 400))
    large.save(path, exif=turned_by(6))
    prepared = lm.prepare_input(path, ANY_SIZE)
    (placement,) = prepared.placements
    assert len(pickle.dumps(placement)) < path.stat().st_size + 1000
    path.unlink()
    assert_array_equal(placement.photo(), prepared.array[0])


def test_a_picture_too_tall_to_resize_is_refused():
    with pytest.raises(lm.InvalidShapeError, match=r"1x1000000.*limit"):
        pixels(Image.new("L", (1, 1_000_000)), size=(224, 224))


def test_a_files_bytes_are_not_printed():
    with pytest.raises(lm.InvalidInputByteSizeError, match="PNG") as refusal:
        pixels(saved(PHOTO).getvalue())
    assert "IHDR" not in str(refusal.value)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_files_are_named(tmp_path):
    data = saved(PHOTO).getvalue()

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
            pixels(tmp_path / "bad.png")
    with pytest.raises(lm.FileError, match="No such file"):
        pixels(tmp_path / "missing.png")


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_is_refused_and_its_frames_are_streamed(format):
    first, second = (Image.new("RGB", (8, 8), color) for color in ("red", "blue"))
    file = saved(first, format, save_all=True, append_images=[second], lossless=True)
    with pytest.raises(lm.FileError, match=r"animated.*Task\.stream.*ImageSequence"):
        pixels(file)
    given = {"inputs": [{"color": "rgb", "resize": "stretch"}], "decoder": {"kind": "raw"}}
    task = lm.Task(models.identity("uint8", (1, 8, 8, 3)), given)
    results = task.stream(ImageSequence.Iterator(Image.open(file)))
    assert [result.outputs[0][0, 0, 0].tolist() for result in results] == [[255, 0, 0], [0, 0, 255]]
