"""Features against those of their makers: live for the light ones, and recorded for the others."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import litemirror as lm
from inputs.makers.record import RATE, chirp
from models import identity

pytestmark = pytest.mark.filterwarnings("error::litemirror.AssumedInputWarning")

RECORDED = {path.stem: np.load(path) for path in Path(__file__).with_name("makers").glob("*.npz")}


def assert_same(expected, sound, rate=RATE, **features):
    """The tensor has the maker's shape, so a wrong number of frames is refused."""
    model = identity("float32", (1, *expected.shape))
    (found,) = lm.load_input(sound, model, sample_rate=rate, features=features)
    is_single = features["style"] in ("kaldi", "torchaudio")
    assert_allclose(found, expected, rtol=1e-6, atol=0.03 if is_single else 0.001)


@pytest.fixture(params=["chirp", "speech"])
def sound(request):
    if request.param == "chirp":
        return chirp(12345)
    return soundfile.read(request.getfixturevalue("corpus") / "sounds/down.wav", dtype="float32")[0]


@pytest.mark.parametrize(
    ("maker", "settings"),
    [(maker, key) for maker in sorted(RECORDED) for key in RECORDED[maker] if "style" in key],
)
def test_recorded_makers(maker, settings):
    assert_same(RECORDED[maker][settings], RECORDED[maker]["sound"], **json.loads(settings))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"n_mfcc": 40, "lifter": 22}, None),
        ({"n_fft": 511, "win_length": 400, "hop_length": 160, "n_mels": 40}, None),
        ({"n_fft": 600, "n_mels": 30, "fmin": 300, "fmax": 3400, "window": "hamming"}, None),
        ({"mel_scale": "htk", "padding": "reflect"}, {"htk": True, "pad_mode": "reflect"}),
        ({"mel_norm": None, "padding": "none"}, {"mel_norm": None, "center": False}),
    ],
    ids=str,
)
@pytest.mark.parametrize("rate", [16000, 22050])
def test_librosas_mfcc(sound, rate, ours, theirs):
    librosa = pytest.importorskip("librosa")
    expected = librosa.feature.mfcc(y=sound, sr=rate, **(theirs or ours))
    assert_same(expected, sound, rate, style="librosa", kind="mfcc", **ours)


def test_librosas_spectrograms_and_decibels(sound):
    librosa = pytest.importorskip("librosa")
    mels = librosa.feature.melspectrogram(y=sound, sr=RATE)
    assert_same(mels, sound, style="librosa", kind="mel")
    assert_same(librosa.power_to_db(mels, ref=np.max), sound, style="librosa", log="db", ref="max")
    assert_same(
        librosa.power_to_db(mels, top_db=None), sound, style="librosa", log="db", top_db=None
    )
    spectrogram = {"style": "librosa", "kind": "spectrogram", "n_fft": 512, "power": 1}
    for samples in sound, 0 * sound:
        decibels = librosa.amplitude_to_db(np.abs(librosa.stft(np.float64(samples), n_fft=512)))
        assert_same(decibels, samples, **spectrogram, log="amplitude_db")


def test_the_steps_after_librosa(sound):
    librosa = pytest.importorskip("librosa")
    mfcc, ours = librosa.feature.mfcc(y=sound, sr=RATE), {"style": "librosa", "kind": "mfcc"}
    assert_same(mfcc.mean(axis=1), sound, **ours, pool="mean")
    assert_same(mfcc.max(axis=1), sound, **ours, pool="max")
    assert_same(librosa.util.fix_length(mfcc, size=50).T, sound, **ours, frames=50, time_first=True)
    assert_same((mfcc - mfcc.mean()) / mfcc.std(), sound, **ours, standardize="all")
    mean, std = mfcc.mean(axis=1), mfcc.std(axis=1)
    for scaling in {"standardize": "bands"}, {"mean": mean, "std": std}:
        assert_same(((mfcc.T - mean) / std).T, sound, **ours, **scaling)
    assert_same(mfcc[:, :9], sound, **ours, frames=9)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100])
def test_python_speech_features(sound, rate):
    """From 22,050 Hz on, its window is longer than its transform."""
    maker = pytest.importorskip("python_speech_features")
    style, doubles = {"style": "python_speech_features"}, np.float64(sound)
    assert_same(maker.mfcc(doubles, rate), sound, rate, **style, kind="mfcc")
    assert_same(maker.logfbank(doubles, rate, nfilt=80), sound, rate, **style, n_mels=80)
    expected = maker.mfcc(doubles * 32768, rate, nfft=1103, appendEnergy=False, winfunc=np.hamming)
    changes = {"gain": 32768, "n_fft": 1103, "energy": False, "window": "hamming"}
    assert_same(expected, sound, rate, **style, kind="mfcc", **changes)


@pytest.mark.parametrize("rate", [16000, 22050])
@pytest.mark.parametrize(
    "ours",
    [
        {"kind": "mel"},
        {"kind": "mel", "n_mels": 80, "padding": "mirror", "gain": 32768},
        {"kind": "mfcc", "window": "hamming"},
        {"kind": "mfcc", "energy": True},
    ],
    ids=str,
)
def test_kaldi(sound, rate, ours):
    kaldi = pytest.importorskip("kaldi_native_fbank")
    is_mfcc = ours["kind"] == "mfcc"
    options = kaldi.MfccOptions() if is_mfcc else kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, rate
    options.frame_opts.snip_edges = "padding" not in ours
    options.frame_opts.window_type = ours.get("window", "povey")
    options.mel_opts.num_bins = ours.get("n_mels", 23)
    options.use_energy = "energy" in ours
    maker = (kaldi.OnlineMfcc if is_mfcc else kaldi.OnlineFbank)(options)
    maker.accept_waveform(rate, (sound * ours.get("gain", 1)).tolist())
    maker.input_finished()
    expected = np.array([maker.get_frame(at) for at in range(maker.num_frames_ready)])
    assert_same(expected, sound, rate, style="kaldi", **ours)
