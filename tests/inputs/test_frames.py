import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import litemirror as lm

RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(0, 256, (48, 64), np.uint8)
U, V = RANDOM.integers(0, 256, (2, 24, 32), np.uint8)


@pytest.mark.parametrize("video_range", [False, True])
def test_yuv_is_bt601(video_range):
    y = Y.astype(float)
    u, v = (plane.repeat(2, 0).repeat(2, 1) - 128.0 for plane in (U, V))
    if video_range:
        y, u, v = (y - 16) * 255 / 219, u * 255 / 224, v * 255 / 224
    exact = np.dstack([y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u])
    frame = lm.CameraFrame.yuv420(Y, U, V, 64, 48, video_range=video_range)
    assert_allclose(frame.to_image(), exact.clip(0, 255), atol=0.505)


def test_planes_come_in_buffers_of_any_kind():
    expected = lm.CameraFrame.yuv420(Y, U, V, 64, 48).to_image()
    nv21 = np.dstack([V, U])
    data = nv21.tobytes()
    for y, u, v, step in [
        (Y.tobytes(), data[1:], data[:-1], 2),
        (bytearray(Y), memoryview(data)[1:], memoryview(data), 2),
        (Y.view(np.int8).ravel(), nv21.ravel()[1:], nv21, 2),
        (np.asfortranarray(Y), nv21[..., 1], nv21[..., 0], 1),
        (memoryview(Y), memoryview(data)[1::2], memoryview(data)[::2], 1),
    ]:
        frame = lm.CameraFrame.yuv420(y, u, v, 64, 48, uv_pixel_stride=step)
        assert_array_equal(frame.to_image(), expected)
    assert_array_equal(pickle.loads(pickle.dumps(frame)).to_image(), expected)


def test_the_ints_of_an_android_bitmap_are_bgra():
    frame = lm.CameraFrame.bgra(np.array([0xFF102030], "<u4"), 1, 1)
    assert frame.to_image().getpixel((0, 0)) == (0x10, 0x20, 0x30)


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"y": Y.tobytes()[1:]}, lm.InvalidInputByteSizeError, "y plane is too short.*3071.*3072"),
        ({"v": b""}, lm.InvalidInputByteSizeError, "v plane is too short"),
        ({"u": U.ravel(), "uv_pixel_stride": 2}, lm.InvalidInputByteSizeError, "u plane"),
        ({"u": U / 255}, lm.InvalidInputTypeError, "u plane must hold bytes; got float64"),
        ({"y": "y.bin"}, lm.InvalidInputTypeError, "y plane must be bytes.*got str"),
        ({"width": 60}, lm.InvalidOptionError, "rows of 64 bytes, but y_row_stride is 60"),
        ({"y_row_stride": 63}, lm.InvalidOptionError, "y_row_stride.*at least 64"),
        ({"uv_pixel_stride": 0}, lm.InvalidOptionError, "uv_pixel_stride"),
        ({"width": 0}, lm.InvalidOptionError, "width"),
        ({"height": 48.0}, lm.InvalidOptionError, "height"),
        ({"width": 10**5, "height": 10**5}, lm.InvalidShapeError, "limit"),
        ({"rotation": 45}, lm.InvalidOptionError, "0, 90, 180 or 270.*45"),
        ({"mirrored": "no"}, lm.InvalidOptionError, "mirrored"),
    ],
)
def test_a_frame_that_cannot_be_is_refused(change, error, cause):
    with pytest.raises(error, match=cause):
        lm.CameraFrame.yuv420(**{"y": Y, "u": U, "v": V, "width": 64, "height": 48} | change)


def test_three_bytes_a_pixel_are_not_bgra():
    with pytest.raises(lm.InvalidInputByteSizeError, match=r"has 12 bytes.*need 16"):
        lm.CameraFrame.bgra(bytes(12), 2, 2)


def test_a_shaped_array_shows_a_swapped_width_and_height():
    with pytest.raises(lm.InvalidOptionError, match="swapped"):
        lm.CameraFrame.yuv420(Y, U, V, 48, 64)
    with pytest.raises(lm.InvalidOptionError, match="swapped"):
        lm.CameraFrame.rgba(np.zeros((48, 64, 4), np.uint8), 48, 64)


@pytest.mark.parametrize("video_range", [False, True])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [("bt601", 0.299, 0.114), ("bt709", 0.2126, 0.0722)]
)
def test_each_matrix_undoes_its_standards_encoding(matrix, red, blue, video_range):
    for color in np.random.default_rng(0).integers(0, 256, (50, 3)):
        luma = color @ [red, 1 - red - blue, blue]
        yuv = np.array(
            [luma, (color[2] - luma) / (2 - 2 * blue), (color[0] - luma) / (2 - 2 * red)]
        )
        if video_range:
            yuv = yuv * [219, 224, 224] / 255 + [16, 0, 0]
        planes = [bytes([round(level)]) for level in yuv + np.array([0, 128, 128])]
        frame = lm.CameraFrame.yuv420(*planes, 1, 1, video_range=video_range, matrix=matrix)
        np.testing.assert_allclose(frame.to_image().getpixel((0, 0)), color, atol=2)
