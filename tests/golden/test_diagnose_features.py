"""An app's wrong features, made with librosa, are named."""

import numpy as np
import pytest

import litemirror as lm
from inputs.makers.record import RATE, chirp
from models import identity

librosa = pytest.importorskip("librosa")

SOUND = chirp(16000)
LENGTHS = {"n_fft": 512, "hop_length": 160, "n_mels": 40}
TENSORS = {"float32": (), "int16": (0.02, 0)}


def decibels(mels):
    return librosa.power_to_db(mels)


def mfcc(sound=SOUND, log=decibels, order="C", frames=101, **options):
    """As an app would, it cuts the frames to the tensor or fills them up."""
    mels = librosa.feature.melspectrogram(y=sound, sr=RATE, **LENGTHS, **options)
    values = librosa.feature.mfcc(S=log(mels), n_mfcc=13)
    return librosa.util.fix_length(values, size=frames).ravel(order)


def findings(values, dtype="float32", has_samples=True):
    model = lm.Model.load(identity(dtype, (1, 13, 101), *TENSORS[dtype]))
    features = {"style": "librosa", "n_mfcc": 13, **LENGTHS}
    right = lm.prepare_input(SOUND, model, sample_rate=RATE, features=features)
    if isinstance(values, np.ndarray):
        steps = np.round(values / 0.02)
        values = (steps if dtype == "int16" else values).astype(dtype).tobytes()
    samples = right.samples if has_samples else None
    return lm.diagnose(right.array, values, recipe=right.recipe, samples=samples)


@pytest.mark.parametrize("dtype", TENSORS)
@pytest.mark.parametrize(
    ("mistake", "cause", "words"),
    [
        ({"htk": True}, "mel_scale", "the htk mel scale with filters of equal area"),
        ({"htk": True, "norm": None}, "mel_scale", "htk mel scale with filters of equal height"),
        ({"window": "hamming"}, "window", "a periodic hamming window"),
        ({"window": "boxcar"}, "window", "a rectangular window"),
        ({"window": np.hanning}, "window", "a symmetric hann window"),
        ({"log": np.log}, "logarithm", "the natural logarithm"),
        ({"log": np.log10}, "logarithm", "the logarithm to base 10"),
        ({"log": lambda mels: 20 * np.log10(mels)}, "logarithm", "20 log10"),
        ({"log": lambda mels: decibels(mels / mels.max())}, "logarithm", "relative to the great"),
        ({"center": False}, "centering", "not centered"),
        ({"center": False, "frames": 97}, "centering", "not centered"),
        ({"pad_mode": "reflect"}, "centering", "reflected"),
        ({"sound": SOUND * 32767}, "sample_range", "16-bit samples"),
        ({"sound": SOUND / SOUND.max()}, "sample_range", "divided by the greatest"),
        ({"order": "F"}, "axis_order", "frame by frame"),
        ({"power": 1}, "power", "to the power of 1"),
        ({"fmax": 7600}, "fmax", "fmax 7600,"),
        ({"fmax": 7950}, "fmax", "fmax 7950,"),
        ({"fmin": 20}, "fmin", "fmin 20,"),
        ({"win_length": 400}, "win_length", "win_length 400,"),
        ({"win_length": 500}, "win_length", "win_length 500,"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_mistake_is_named(dtype, mistake, cause, words):
    (finding,) = findings(mfcc(**mistake), dtype)
    assert finding.cause == cause
    assert words in finding.message.partition("the model wants")[0]


@pytest.mark.parametrize(
    ("mistakes", "causes"),
    [
        ({"htk": True, "log": np.log}, {"mel_scale", "logarithm"}),
        ({"center": False, "sound": SOUND * 32768}, {"centering", "sample_range"}),
        ({"window": "hamming", "htk": True, "order": "F"}, {"window", "mel_scale", "axis_order"}),
    ],
)
def test_several_mistakes_are_named(mistakes, causes):
    assert {finding.cause for finding in findings(mfcc(**mistakes))} == causes


def test_a_power_of_two_for_whispers_400_points_is_named():
    model = identity("float32", (1, 80, 100))
    right = lm.prepare_input(SOUND, model, features={"style": "whisper"})
    lengths = {"n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 80}
    mels = librosa.feature.melspectrogram(y=SOUND, sr=RATE, pad_mode="reflect", **lengths)
    sent = np.float32(decibels(mels[:, :-1]) / 40 + 1).tobytes()
    (finding,) = lm.diagnose(right.array, sent, recipe=right.recipe, samples=right.samples)
    assert finding.cause == "fft_size"


def test_another_library_is_named():
    maker = pytest.importorskip("python_speech_features")
    values = maker.mfcc(np.float64(SOUND), RATE, winlen=0.032, nfilt=40)
    style, order = findings(np.pad(values, ((0, 3), (0, 0))))
    assert (style.cause, order.cause) == ("feature_style", "axis_order")
    assert "python_speech_features (preemphasis 0.97" in style.message


@pytest.mark.parametrize("dtype", TENSORS)
def test_the_makers_own_rounding_is_no_mistake(dtype):
    assert findings(mfcc(), dtype) == []


def test_what_no_setting_explains_is_not_blamed_on_one():
    faint = np.random.default_rng(0).normal(0, 3e-5, len(SOUND))
    for cause, values in (
        ("unknown", mfcc(SOUND + faint)),
        ("unknown", mfcc(SOUND[::-1])),
        ("byte_order", mfcc().astype(">f4").tobytes()),
    ):
        assert [finding.cause for finding in findings(values)] == [cause]


def test_the_order_of_the_axes_needs_no_samples():
    assert findings(mfcc(order="F"), has_samples=False)[0].cause == "axis_order"
