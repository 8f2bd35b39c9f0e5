"""Sounds, .npy and .bin files."""

import io
import struct

import numpy as np
import pytest
import soundfile
from numpy import float32
from numpy.testing import assert_allclose, assert_array_equal

import litemirror as lm
import models

MONO = models.described("float32", (800,), audio=(16000, 1))


def tone(rate, frames):
    return float32(0.5 * np.sin(2 * np.pi * 440 * np.arange(frames) / rate))


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "channels"),
    [("a.wav", 16000, "FLOAT", 1), ("B.WAV", 44100, "PCM_24", 2), ("é.flac", 8000, "PCM_16", 1)],
)
def test_a_sound_is_mixed_resampled_and_cut(tmp_path, name, rate, subtype, channels):
    soundfile.write(tmp_path / name, np.tile(tone(rate, rate)[:, None], channels), rate, subtype)
    prepared = lm.prepare_input(tmp_path / name, MONO)
    assert_allclose(prepared.array[100:], tone(16000, 800)[100:], atol=2e-3)
    assert (prepared.recipe.sample_rate, prepared.recipe.frames) == (16000, 800)


@pytest.mark.parametrize(
    ("shape", "arrange"),
    [
        ((1, 40), lambda clip: clip.reshape(1, 40)),
        ((1, 20, 2), lambda clip: clip[None]),
        ((1, 2, 20), lambda clip: clip.T[None]),
        ((-1, 2), lambda clip: clip[:12]),
    ],
)
def test_stereo_layouts_and_padding(tmp_path, shape, arrange):
    clip = np.zeros((20, 2), float32)
    clip[:12] = np.arange(24).reshape(12, 2) / 32
    soundfile.write(tmp_path / "a.wav", clip[:12], 8000, "FLOAT")
    model = models.described("float32", shape, audio=(8000, 2))
    assert_array_equal(lm.load_input(tmp_path / "a.wav", model), arrange(clip))


def test_without_metadata_the_rate_is_an_assumption_and_int16_is_exact(tmp_path):
    samples = np.int16([-32768, -1, 0, 1, 32767] * 2)
    soundfile.write(tmp_path / "a.wav", samples, 22050)
    with pytest.warns(lm.AssumedInputWarning, match="22050 Hz"):
        array = lm.load_input(tmp_path / "a.wav", models.identity("int16", (-1, -1)))
    assert (array.dtype, array.tolist()) == (np.int16, [samples.tolist()])


def test_bad_sounds_are_named(tmp_path):
    (tmp_path / "text.wav").write_text("hello")
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), 16000)
    for name, cause in ("text", "not sound"), ("empty", "no samples"), ("missing", "No such file"):
        with pytest.raises(lm.FileError, match=cause):
            lm.load_input(tmp_path / f"{name}.wav", MONO)
    with pytest.raises(lm.InvalidShapeError, match="not a waveform"):
        lm.load_input(tmp_path / "empty.wav", models.identity("int8", (1, 49, 10, 1)))


@pytest.mark.parametrize(
    "stored", [float32([[1, 2]]), np.array([[1, 2]], ">f4"), np.float64([1, 2]), np.int64([[1, 2]])]
)
def test_npy_files_as_people_save_them(tmp_path, stored):
    np.save(tmp_path / "x.npy", stored)
    array = lm.load_input(tmp_path / "x.npy", models.identity("float32", (1, 2)))
    assert (type(array), array.shape, array.tobytes()) == (
        np.ndarray,
        (1, 2),
        struct.pack("<2f", 1, 2),
    )


@pytest.mark.parametrize(
    ("stored", "error"),
    [
        (np.uint8([[1, 2]]), lm.InvalidInputTypeError),
        (np.float64([[1, 2]]), lm.InvalidInputTypeError),
        (np.int8([[1, 2, 3]]), lm.InvalidShapeError),
        (np.int8([[[1, 2]]]), lm.InvalidShapeError),
    ],
)
def test_an_ambiguous_npy_file_is_refused(tmp_path, stored, error):
    np.save(tmp_path / "x.npy", stored)
    with pytest.raises(error, match="input 0 'x'"):
        lm.load_input(tmp_path / "x.npy", models.identity("int8", (1, 2), 0.5, 0))


def test_no_npy_is_unpickled_or_believed(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    pickled, huge = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([Marker()]))
    np.lib.format.write_array_header_1_0(
        huge, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
    )
    for content in pickled.getvalue(), huge.getvalue(), huge.getvalue()[:30], b"":
        (tmp_path / "x.npy").write_bytes(content)
        with pytest.raises(lm.FileError, match=r"x\.npy"):
            lm.load_input(tmp_path / "x.npy", models.identity("float32", (-1,)))
    assert not (tmp_path / "ran").exists()


def test_bin_files_are_the_tensors_exact_bytes(tmp_path):
    (tmp_path / "x.BIN").write_bytes(struct.pack("<4i", 2, 16, 18, 18) + b"AB")
    assert lm.load_input(tmp_path / "x.BIN", models.identity("string", (2,))).tolist() == [
        b"AB",
        b"",
    ]
    assert lm.load_input(tmp_path / "x.BIN", models.identity("int16", (9,)))[2] == 16
    for tensor in ("string", (3,)), ("float32", (4,)):
        with pytest.raises(lm.InvalidInputByteSizeError):
            lm.load_input(tmp_path / "x.BIN", models.identity(*tensor))
