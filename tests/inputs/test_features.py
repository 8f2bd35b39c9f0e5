"""Features as an input: their settings, their fit to the tensor, and sounds that are hard."""

import json
import re

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import litemirror as lm
from inputs.makers.record import RATE, chirp
from litemirror.inputs.audio.features.settings import PADDINGS, STYLES
from models import identity

pytestmark = pytest.mark.filterwarnings("error::litemirror.AssumedInputWarning")

LENGTHS = {"n_fft": 512, "win_length": 480, "hop_length": 320}
ANY_LENGTH = lm.Model.load(identity("float32", (1, -1, 13)))


def mfccs(sound, model=ANY_LENGTH, samples=None, **settings):
    features = {"style": "kaldi", "n_mfcc": 13, "time_first": True, **LENGTHS, **settings}
    return lm.load_input(sound, model, sample_rate=RATE, samples=samples, features=features)


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "a.wav", chirp(RATE), RATE, "FLOAT")
    return tmp_path / "a.wav"


@pytest.mark.parametrize("style", STYLES[:2] + STYLES[3:])
@pytest.mark.parametrize("padding", PADDINGS)
def test_silence_and_the_shortest_sounds_give_finite_values(style, padding):
    for sound in np.zeros(1000), np.zeros(1), chirp(1), chirp(100):
        for more in {}, {"gain": "max", "floor": 0, "log_offset": 0, "standardize": "bands"}:
            values = mfccs(sound, style=style, padding=padding, **more)
            assert values.size and np.isfinite(values).all()


def test_silence_is_standardized_to_zeros_and_not_to_its_rounding():
    assert_allclose(mfccs(np.zeros(RATE), style="librosa", standardize="bands"), 0, atol=1e-9)


def test_whisper_takes_thirty_seconds_at_its_own_rate():
    model, sound = identity("float32", (1, 80, 3000)), chirp()
    prepared = lm.prepare_input(sound, model, features={"style": "whisper"})
    assert (prepared.recipe.sample_rate, prepared.recipe.samples) == (16000, 480000)
    assert_array_equal(prepared.samples, np.pad(sound, (0, 472000)))
    assert np.ptp(prepared.array) == pytest.approx(2)  # 80 dB in units of 40.


@pytest.mark.parametrize("shape", [(-1, 49, 13, 1), (637,), (1, 7, 7, 13), (-1, -1, -1), (1, -1)])
def test_a_tensor_may_flatten_or_split_the_axes(shape):
    found = mfccs(chirp(RATE), identity("float32", shape))
    assert_array_equal(found.ravel(), mfccs(chirp(RATE)).ravel())
    assert shape != (-1, -1, -1) or found.shape == (1, 49, 13)


def test_a_quantized_tensor_gets_the_nearest_steps():
    steps = mfccs(chirp(RATE), identity("int8", (1, 49, 13), 0.25, -3))
    assert_array_equal(steps, np.clip(np.round(mfccs(chirp(RATE)) * 4) - 3, -128, 127))


@pytest.mark.parametrize(
    ("shape", "settings", "made", "first_way"),
    [
        ((1, 13, 49), {}, "49, 13", {"time_first": False}),
        ((1, 49, 10, 1), {}, "49, 13", {"n_mfcc": 10}),
        ((1, 49, 13), {"hop_length": 160}, "98, 13", {"hop_length": 320}),
        ((1, 637), {"hop_length": 160}, "98, 13", {"hop_length": 320}),
        ((1, 13), {}, "49, 13", {"pool": "mean"}),
        ((1, 40), {"n_mfcc": 20, "n_mels": 40}, "49, 20", {"n_mfcc": 40, "pool": "mean"}),
        ((1, -1, 129), {"kind": "spectrogram"}, "49, 257", {"n_fft": 256}),
        (
            (1, 49, 10),
            {"time_first": False, "hop_length": 512},
            "13, 31",
            {"n_mfcc": 10, "time_first": True, "hop_length": 320},
        ),
    ],
)
def test_a_misfit_is_refused_with_both_shapes_and_ways_that_do_fit(
    shape, settings, made, first_way
):
    model = lm.Model.load(identity("float32", shape))
    with pytest.raises(lm.InvalidShapeError) as caught:
        mfccs(chirp(RATE), model, RATE, **settings)
    message = str(caught.value)
    assert f"[{made}]" in message
    assert "x".join(map(str, shape)).replace("-1", "?") in message
    ways = list(map(json.loads, re.findall(r"\{.*?\}", message)))
    assert ways[0] == first_way
    for way in ways:
        mfccs(chirp(1000), model, **({"samples": RATE} | settings | way))


def test_a_sound_of_another_length_is_told_to_set_samples():
    with pytest.raises(lm.InvalidShapeError, match=r'48000 samples.*\{"samples": 16000\}'):
        mfccs(chirp(3 * RATE), identity("float32", (1, 49, 13)))


@pytest.mark.parametrize(
    "shape",
    [
        (1, 40),
        (1, 193),
        (1, 80, 3000),
        (1, 124, 129, 1),
        (-1, -1, 80),
        (1, 40, 174, 1),
        (1, 13, -1),
    ],
    ids=str,
)
def test_a_model_of_features_gets_a_task_file_that_runs(wav, shape):
    model = identity("float32", shape)
    with pytest.raises(lm.InvalidShapeError, match="task file") as caught:
        lm.load_input(wav, model)
    task = json.loads(re.search(r"\{.*\}", str(caught.value))[0])
    assert lm.Task(model, task, decoder="raw").run(wav).outputs[0].std() > 0


def test_forty_values_are_no_waveform_unless_the_user_says_so(wav):
    model = identity("float32", (1, 40))
    with pytest.raises(lm.InvalidShapeError, match="too short for a waveform"):
        lm.load_input(wav, model, sample_rate=RATE)
    assert_array_equal(
        lm.load_input(chirp(40), model, sample_rate=RATE, waveform=True)[0], chirp(40)
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"style": "scipy"}, "style must be one of librosa"),
        ({"style": ["kaldi"]}, "style must be one of librosa"),
        ({"n_mel": 40}, "did you mean 'n_mels'"),
        ({"win_length": 0.025}, "win_length must be a whole number"),
        ({"style": "tf_signal", "hop_length": None}, "need hop_length"),
        ({"style": "librosa", "n_fft": 256}, "win_length must be at most n_fft"),
        ({"n_mfcc": 24}, "n_mfcc must be at most n_mels"),
        ({"fmin": 9000}, "fmin must be under fmax"),
        ({"std": 0}, "std must be a number over 0"),
        ({"mean": [1, 2]}, "13 for the bands"),
        ({"gain": "peak"}, 'or "max"'),
    ],
    ids=str,
)
def test_a_wrong_setting_is_named(settings, words):
    with pytest.raises(lm.InvalidOptionError, match=words):
        mfccs(chirp(), **settings)


def test_a_spectrogram_past_the_limit_is_refused_before_it_is_computed():
    with pytest.raises(lm.InvalidShapeError, match="the limit"):
        mfccs(np.zeros(RATE * 200, np.int16), hop_length=1)


def test_a_missing_style_is_a_guess_and_a_missing_rate_unknown():
    model = identity("float32", (1, 49, 13))
    spec = lm.infer_task(model, samples=RATE, features={"n_mfcc": 13, **LENGTHS}, decoder="raw")
    rate, style = spec.assumed
    assert "does not say which sample rate" in rate
    assert "no style; assumed tf_signal" in style
    with pytest.raises(lm.UnsettledTaskError, match="sample_rate=16000"):
        lm.load_input(np.zeros(RATE, np.int16), model, task=spec)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kind", ["spectrogram", "mel", "mfcc"])
def test_a_saved_task_gives_the_same_features(tmp_path, style, kind):
    model, features = identity("float32", (1, -1, -1)), {"style": style, "kind": kind, **LENGTHS}
    spec = lm.infer_task(model, sample_rate=RATE, samples=4000, features=features, decoder="raw")
    spec.save(tmp_path / "task.json")
    saved = lm.infer_task(model, tmp_path / "task.json")
    assert saved.to_dict() == spec.to_dict()
    first, second = (lm.load_input(chirp(4000), model, task=task) for task in (spec, saved))
    assert_array_equal(first, second)


def test_samples_fix_the_window_of_a_waveform_of_any_length():
    given = {"sample_rate": RATE, "waveform": True, "samples": 300}
    assert lm.load_input(chirp(100), identity("float32", (1, -1)), **given).shape == (1, 300)
    with pytest.raises(lm.InvalidOptionError, match="takes exactly 200 samples"):
        lm.load_input(chirp(100), identity("float32", (1, 200)), **given)
