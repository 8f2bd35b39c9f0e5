"""What passes as resampling is what a decoder or a filter can do, and the rest is named."""

import io
import re

import numpy as np
import pytest
import soundfile
from PIL import Image, ImageOps
from scipy.signal import butter, lfilter, resample, resample_poly

import litemirror as lm
import models
from dumping import causes, record, verify
from mistakes import MODELS, NOISES, NORMALIZATION, SIZE, App, without_antialiasing
from support import photo

PHOTO = photo((400, 300), 1)
SAMPLES = 15600
SOUND_MODELS = {
    "float32": models.described("float32", (SAMPLES,), audio=(16000, 1)),
    "int8": models.described("int8", (SAMPLES,), 1 / 128, 0, audio=(16000, 1)),
}


def verified(golden, model, source, tensor, **settings):
    """With the model, whose output is its input."""
    record(model, source, golden, **settings)
    return verify(golden, model, case0_input0=tensor, case0_output0=tensor)


def assert_named(report, cause, words):
    assert causes(report) == ("input", [cause])
    assert words in report.findings[0].message


def without_half_pixel(picture, size):
    """Bilinear as TensorFlow 1 and MediaPipe do it: pixel i is sampled at i * old / new."""
    x, y = (0.5 - old / new / 2 for old, new in zip(picture.size, size, strict=True))
    framed = Image.fromarray(np.pad(picture, ((0, 1), (0, 1), (0, 0)), "edge"))
    return without_antialiasing(framed, size, (x, y, picture.width + x, picture.height + y))


FILTERS = {
    "four pixels": NOISES["phone"],
    "nearest": NOISES["nearest"],
    "box": lambda picture, size: picture.resize(size, Image.BOX),
    "bicubic": lambda picture, size: picture.resize(size, Image.BICUBIC),
    "lanczos": lambda picture, size: picture.resize(size, Image.LANCZOS),
    "no half pixel": without_half_pixel,
}


@pytest.mark.parametrize(("size", "dtype"), [((400, 300), "int8"), ((56, 40), "float32")])
@pytest.mark.parametrize("name", FILTERS)
def test_real_filters_pass(golden, name, size, dtype):
    picture = PHOTO.resize(size)
    tensor = App(picture, dtype).right(np.asarray(FILTERS[name](picture, SIZE)))
    report = verified(golden, MODELS[dtype], picture, tensor)
    assert report.findings == ()
    assert "resampling only" in report.notes[0]


@pytest.mark.parametrize(("dtype", "noise"), [("float32", "exact"), ("uint8", "phone")])
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda values: np.roll(values, 4, axis=1), "shifted 4 pixel(s) right,"),
        (lambda values: np.roll(values, -12), "shifted 4 pixel(s) left,"),
        (lambda values: np.roll(values, 1, axis=0), "shifted 1 pixel(s) down,"),
        (lambda values: np.roll(values, (-20, 30), (0, 1)), "30 pixel(s) right and 20 pixel(s) up"),
        (lambda values: np.pad(values, ((0, 0), (2, 0), (0, 0)))[:, :-2], "2 pixel(s) right"),
    ],
)
def test_a_shifted_picture_is_named(golden, make, words, dtype, noise):
    tensor = make(App(PHOTO, dtype, noise).right())
    assert_named(verified(golden, MODELS[dtype], PHOTO, tensor, **NORMALIZATION), "shift", words)


@pytest.mark.parametrize(
    ("dtype", "noise"), [("float32", "exact"), ("float32", "phone"), ("uint8", "nearest")]
)
@pytest.mark.parametrize(
    ("place", "is_stale", "words"),
    [
        (np.s_[-8:], False, "rows 88 to 95 and columns"),
        (np.s_[-1:], False, "rows 95 to 95 and columns"),
        (np.s_[:, 37:], False, "columns 37 to 111 are zero"),
        (np.s_[40:50, 60:70], False, "are zero"),
        (np.s_[:8], True, "left from an older input"),
        (np.s_[48:], True, "left from an older input"),
        (np.s_[30:50, 30:50], True, "left from an older input"),
        (np.s_[40], True, "rows 40 to 40 and"),
        (np.s_[:, 70], True, "columns 70 to 70 are other"),
        (np.s_[30:38, 30:38], True, "left from an older input"),
    ],
)
def test_a_partly_written_picture_is_named(golden, place, is_stale, words, dtype, noise):
    before = App(photo((400, 300), 2), dtype).right() if is_stale else 0
    tensor = App(PHOTO, dtype, noise).unwritten(place, before)
    report = verified(golden, MODELS[dtype], PHOTO, tensor, **NORMALIZATION)
    assert_named(report, "partial_input", words)


@pytest.mark.parametrize("name", ["four pixels", "nearest"])
def test_thin_lines_of_the_photo_are_no_stale_ones(name):
    pixels = np.array(photo((1120, 960), 1))
    pixels[404:406] = pixels[:, 704:706] = 255
    ruled = Image.fromarray(pixels)
    tensor = App(ruled, "float32").right(np.asarray(FILTERS[name](ruled, SIZE)))
    right = lm.prepare_input(ruled, MODELS["float32"])
    (finding,) = lm.diagnose(right.array, tensor.tobytes(), recipe=right.recipe)
    assert finding.cause == "resampling"


@pytest.mark.parametrize("resize", ["stretch", "pad"])
@pytest.mark.parametrize("box", [(0, 0, *SIZE), (150, 40, 400, 300)])
def test_another_region_is_named_with_its_place(golden, box, resize):
    tensor = App(PHOTO, "float32").right(np.asarray(PHOTO.crop(box).resize(SIZE)))
    report = verified(golden, MODELS["float32"], PHOTO, tensor, resize=resize)
    assert causes(report) == ("input", ["region"])
    left, right, top, bottom = map(int, re.findall(r"\d+", report.findings[0].message)[-4:])
    assert (left, top, right, bottom) == pytest.approx(box, abs=8)


def test_cropping_before_resizing_passes(golden):
    pixels = np.array(PHOTO.resize((448, 584)))
    pixels[:100, :30] = pixels[-100:, :30] = 255
    framed = Image.fromarray(pixels)
    cropped = framed.crop((0, 100, 448, 484)).resize(SIZE, Image.BILINEAR)
    tensor = App(framed, "float32").right(np.asarray(cropped))
    assert verified(golden, MODELS["float32"], framed, tensor, resize="crop").findings == ()


def test_a_resize_in_floats_is_rounding_and_needs_no_model(golden, corpus):
    model = corpus / "tflite/mobilenet_v1_025_224_float32_metadata.tflite"
    source = Image.open(corpus / "tflite/inputs/burger.jpg")
    record(model, source, golden)
    planes = [band.convert("F").resize((224, 224), Image.BILINEAR) for band in source.split()]
    tensor = np.float32(np.dstack(planes)[None] / 127.5 - 1)
    (scores,) = lm.Interpreter(model).run(tensor)
    report = verify(golden, case0_input0=tensor, case0_output0=scores)
    assert (report.ok, "by rounding only" in report.notes[-1]) == (True, True)
    wrong = verify(golden, case0_input0=tensor, case0_output0=scores / 2)
    assert causes(wrong) == ("output", ["output_mismatch"])


def test_a_row_of_nans_is_no_shift():
    app = App(PHOTO, "float32")
    (finding,) = lm.diagnose(app.right()[None], app.unwritten(np.s_[9], np.nan).tobytes())
    assert (finding.cause, "rows 9 to 9" in finding.message) == ("partial_input", True)


def test_unwritten_rows_of_a_white_background_have_not_wrapped_around():
    expected = np.array(photo())[None]
    expected[0, -20:] = 255
    actual = expected.copy()
    actual[0, -8:] = 0
    assert [f.cause for f in lm.diagnose(expected, actual.tobytes())] == ["partial_input"]


def unmasked(ints):
    """Shifted into place, with no & 0xFF."""
    return np.float32(ints >> np.int32([16, 8, 0])) / 255


@pytest.mark.parametrize("alpha", [0, 0xFF])
@pytest.mark.parametrize(
    "make",
    [
        np.float32,
        lambda ints: np.float32(ints / 127.5 - 1),
        lambda ints: np.float32(ints.view(np.uint32)),
        lambda ints: np.float32(ints[..., 0]),
        lambda ints: np.float32([ints[..., 0], 0 * ints[..., 0], 0 * ints[..., 0]]),
        unmasked,
    ],
)
def test_packed_pixels_are_named(make, alpha):
    expected = lm.load_input(PHOTO, MODELS["float32"])
    (finding,) = lm.diagnose(expected, make(App(PHOTO, "float32", "phone").packed(alpha)).tobytes())
    assert (finding.cause, "packed as 0xRRGGBB" in finding.message) == ("element_type", True)


def test_pixels_of_16_bits_are_not_packed_ones():
    app = App(PHOTO, "float32")
    (finding,) = lm.diagnose(app.right()[None], (np.float32(app.pixels) * 257).tobytes())
    assert finding.cause == "normalization"


FRAMINGS = {"stretch": Image.Image.resize, "crop": ImageOps.fit, "pad": ImageOps.pad}
VERBS = {"stretch": "stretches", "crop": "crops", "pad": "pads"}


@pytest.mark.parametrize("size", [(400, 225), (300, 400)])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(ours, theirs) for ours in VERBS for theirs in VERBS if ours != theirs]
)
def test_stretching_cropping_and_padding_are_told_apart(golden, ours, theirs, size):
    picture = photo(size, 1)
    tensor = App(picture, "float32").right(np.asarray(FRAMINGS[theirs](picture, SIZE)))
    report = verified(golden, MODELS["float32"], picture, tensor, resize=ours)
    assert_named(report, "resampling", f"it {VERBS[theirs]} where the recipe {VERBS[ours]}.")


def recording(seed):
    """A second at 48 kHz of low tones that rise and fall, with a hiss up to 24 kHz."""
    random = np.random.default_rng(seed)
    voice = resample_poly(random.normal(0, 0.15, 2000), 24, 1)
    loudness = 0.1 + np.abs(np.sin(np.arange(48000) / 4500 + seed))
    return voice * loudness + random.normal(0, 0.005, 48000)


def through_vorbis(samples):
    stream = io.BytesIO()
    soundfile.write(stream, samples, 48000, format="OGG")
    stream.seek(0)
    return soundfile.read(stream)[0]


RESAMPLERS = {
    "exact": lambda samples: resample_poly(samples, 1, 3),
    "fourier": lambda samples: resample(samples, 16000),
    "every third": lambda samples: samples[::3],
    "mean": lambda samples: samples.reshape(-1, 3).mean(axis=1),
    "lagging": lambda samples: lfilter(*butter(2, 0.3), samples)[::3],
    "vorbis": lambda samples: resample_poly(through_vorbis(samples), 1, 3),
}


def heard(resampler, dtype, seed=0):
    samples = RESAMPLERS[resampler](recording(seed))[:SAMPLES]
    return np.float32(samples) if dtype == "float32" else np.int8(np.round(samples * 128))


def verified_sound(golden, tensor):
    source = np.float64(heard("exact", "float32"))
    return verified(golden, SOUND_MODELS[tensor.dtype.name], source, tensor)


@pytest.mark.parametrize("name", list(RESAMPLERS)[1:])
def test_real_resamplers_pass(golden, name):
    report = verified_sound(golden, heard(name, "float32"))
    assert report.findings == ()
    guess, note = report.notes
    assert ("recorded with a guess" in guess, "resampling only" in note) == (True, True)


@pytest.mark.parametrize("dtype", SOUND_MODELS)
@pytest.mark.parametrize("resampler", ["exact", "mean"])
@pytest.mark.parametrize(
    ("place", "is_stale", "words"),
    [
        (np.s_[-600:], False, "are zero"),
        (np.s_[:600], False, "are zero"),
        (np.s_[5000:], False, "are zero"),
        (np.s_[7000:7600], True, "left from an older input"),
    ],
)
def test_a_partly_written_sound_is_named(golden, place, is_stale, words, resampler, dtype):
    tensor = heard(resampler, dtype)
    tensor[place] = heard(resampler, dtype, seed=1)[place] if is_stale else 0
    assert_named(verified_sound(golden, tensor), "partial_input", words)


@pytest.mark.parametrize(
    ("resampler", "shift", "words"),
    [("exact", 1, "1 sample(s) too late"), ("every third", -1024, "1024 sample(s) too early")],
)
def test_a_shifted_sound_is_named(golden, resampler, shift, words):
    tensor = np.roll(heard(resampler, "float32"), shift)
    assert_named(verified_sound(golden, tensor), "shift", words)
