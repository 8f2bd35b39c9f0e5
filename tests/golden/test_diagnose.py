import plistlib

import numpy as np
import pytest
from PIL import Image

import litemirror as lm
from mistakes import MISTAKES, MODELS, NOISES, NORMALIZATION, App
from support import photo

PUBLIC = ["burger.jpg", "cat.bmp", "bird.bmp", "cats_and_dogs.jpg"]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module", params=[1, *PUBLIC])
def picture(request):
    if request.param not in PUBLIC:
        return photo((400, 300), request.param)
    with Image.open(request.getfixturevalue("corpus") / "tflite/inputs" / request.param) as opened:
        return opened.convert("RGB")


def causes(expected, actual, **context):
    return [finding.cause for finding in lm.diagnose(expected, actual.tobytes(), **context)]


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("dtype", MODELS)
@pytest.mark.slow
def test_each_mistake_is_named_first_and_nothing_else_but_noise(picture, dtype, noise):
    expected = lm.load_input(picture, MODELS[dtype], **NORMALIZATION)
    app, wrong = App(picture, dtype, noise), {}
    for name, (leading, dtypes, make) in MISTAKES.items():
        if dtype in dtypes:
            found = causes(expected, make(app))
            if found not in (leading, [*leading, "resampling"]):
                wrong[name] = found
    assert wrong == {}
    assert causes(expected, app.right()) == ([] if noise == "exact" else ["resampling"])


@pytest.mark.parametrize("dtype", MODELS)
@pytest.mark.slow
def test_unrelated_bytes_are_unknown(picture, dtype):
    expected = lm.load_input(picture, MODELS[dtype])
    random = np.random.default_rng(0)
    others = [App(photo((400, 300), seed), dtype).right() for seed in range(10, 14)]
    others += [
        np.frombuffer(random.bytes(n), "u1")
        for n in (expected.nbytes, expected.nbytes * 4, 1001, 0)
    ]
    others += [np.zeros_like(expected), random.permutation(expected.ravel()), expected.ravel()[:-3]]
    assert [causes(expected, other) for other in others] == [["unknown"]] * len(others)


@pytest.mark.slow
def test_one_public_photo_is_not_taken_for_another(corpus):
    arrays = [lm.load_input(corpus / "tflite/inputs" / name, MODELS["float32"]) for name in PUBLIC]
    assert {causes(a, b)[0] for a in arrays for b in arrays if a is not b} == {"unknown"}


@pytest.mark.parametrize("noise", ["exact", "phone"])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_the_apps_mean_and_std_are_given(picture, dtype, noise):
    prepared = lm.prepare_input(picture, MODELS[dtype])
    dump = App(picture, dtype, noise).right(mean=0, std=255).tobytes()
    for recipe in [prepared.recipe, None][: 2 if dtype == "float32" else 1]:
        message = lm.diagnose(prepared.array, dump, recipe=recipe)[0].message
        assert "mean 0 and std 255. Use (pixel - 127.5) / 127.5" in message


@pytest.mark.parametrize(
    ("turn", "words"),
    [
        (Image.ROTATE_270, "90 degrees clockwise"),
        (Image.ROTATE_90, "90 degrees anticlockwise"),
        (Image.FLIP_LEFT_RIGHT, "mirrored left to right"),
        (Image.FLIP_TOP_BOTTOM, "top to bottom"),
        (Image.TRANSPOSE, "x and y are swapped"),
    ],
)
def test_the_orientation_is_told(turn, words):
    (finding,) = lm.diagnose(np.asarray(photo())[None], photo().transpose(turn).tobytes())
    assert words in finding.message


def test_channels_last_for_a_model_that_wants_them_first():
    pixels = np.asarray(photo())
    assert causes(pixels.transpose(2, 0, 1)[None], pixels) == ["layout"]


def test_tensors_that_are_no_images():
    tokens, wave = np.int32([[101, 7592, 2088, 102]]), np.float32(np.sin(np.arange(4000) / 9))
    assert causes(tokens, tokens.astype(np.int64)) == ["element_type"]
    assert causes(tokens, tokens.byteswap()) == ["byte_order"]
    assert causes(tokens, np.int32([[101, 7000, 2500, 102]])) == ["unknown"]
    assert causes(np.float32(2.5), np.float64(2.5)) == ["element_type"]
    assert causes(wave, wave * 32768) == ["normalization"]
    assert causes(wave, np.int16(wave * 32767)) == ["element_type"]
    assert causes(
        wave, np.frombuffer(plistlib.dumps(wave.tolist(), fmt=plistlib.FMT_BINARY), "u1")
    ) == ["encoded_file"]
    assert "nativeOrder()" in lm.diagnose(wave, wave.byteswap().tobytes())[0].message
    assert lm.diagnose(np.array([b"a"], object), b"b")[0].cause == "unknown"


def test_a_swap_is_noticed_also_through_noise():
    left, right = (App(photo((400, 300), seed), "float32") for seed in (1, 2))
    for dump in right.right(), App(right.photo, "float32", "phone").right():
        (finding,) = lm.diagnose(
            left.right(), dump.tobytes(), other_inputs={"right": right.right()}
        )
        assert (finding.cause, "for right" in finding.message) == ("swapped_inputs", True)


def test_float_rounding_is_no_finding_and_a_few_wrong_values_are_no_filter():
    pixels = np.asarray(photo()).astype(np.float32)
    expected = (pixels - 127.5) / 127.5
    other_order = pixels * np.float32(2 / 255) - 1
    assert other_order.tobytes() != expected.tobytes()
    assert causes(expected, other_order) == []
    other_order[5, 5] += 0.5
    assert causes(expected, other_order) == ["unknown"]


def test_signalling_nans_of_another_size_give_no_warning():
    assert causes(np.float32([1, 2, 3]), np.full(12, 0x7F800001, np.uint32)) == ["unknown"]
    assert causes(np.uint8([1, 2, 3]), np.full(3, 0x7F800001, np.uint32)) == ["unknown"]
