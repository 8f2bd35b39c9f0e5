"""MLPerf's keyword model, which takes MFCCs, through everything that a user does with a task."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal
from PIL import Image

import litemirror as lm
from apps.sound_samples import KEYWORD_FEATURES, KEYWORD_TASK
from models import identity
from support import cli

LABELS = KEYWORD_TASK["decoder"]["labels"]


@pytest.fixture(scope="module")
def model(corpus):
    return corpus / "tflite/mlperf_kws_int8.tflite"


@pytest.fixture(scope="module")
def sounds(corpus):
    return corpus / "sounds"


@pytest.fixture(scope="module")
def labelled(sounds, tmp_path_factory):
    """Each of six words eight times, a little earlier or later and at another volume."""
    folder, random = tmp_path_factory.mktemp("words"), np.random.default_rng(0)
    words = {"right_left_up": "right left up", "down": "down", "no_03401e93": "no"}
    for file, spoken in (words | {"yes_1000ms": "yes"}).items():
        clips = soundfile.read(sounds / f"{file}.wav")[0].reshape(-1, 16000)
        for word, clip in zip(spoken.split(), clips, strict=True):
            (folder / word).mkdir()
            for number in range(8):
                changed = np.roll(clip, random.integers(-400, 400)) * random.uniform(0.05, 1)
                soundfile.write(folder / word / f"{number}.wav", changed, 16000)
    return folder


def with_features(**changes):
    features = {**KEYWORD_FEATURES, **changes}
    return {**KEYWORD_TASK, "inputs": [{**KEYWORD_TASK["inputs"][0], "features": features}]}


def heard(results):
    return [(result.start, result.classes[0].label) for result in results]


def test_it_hears_right_left_up_in_a_file_and_from_a_microphone(model, sounds):
    task, path = lm.Task(model, KEYWORD_TASK), sounds / "right_left_up.wav"
    chunks = np.array_split(soundfile.read(path, dtype="int16")[0], 37)
    for source in path, iter(chunks):
        assert heard(task.stream(source)) == [(0, "right"), (1, "left"), (2, "up")]


@pytest.mark.parametrize(
    ("file", "gain", "label", "score"),
    [
        ("no_1000ms", "max", "go", 0.852),
        ("silence_1000ms", "max", "silence", 0.898),
        ("silence_1000ms", 1, "unknown", 0.742),
        ("noise_1000ms", "max", "unknown", 0.703),
    ],
)
def test_it_answers_as_with_tensorflows_features(model, sounds, file, gain, label, score):
    best = lm.Task(model, with_features(gain=gain)).run(sounds / f"{file}.wav").classes[0]
    assert (best.label, best.score) == (label, pytest.approx(score, abs=0.1))


def test_finished_features_go_in_as_they_are():
    model, loud = identity("float32", (1, 40)), np.full((1, 40), -300, np.float32)
    given = {"sample_rate": 22050, "samples": 9000}
    given["features"] = {"style": "librosa", "n_mfcc": 40, "pool": "mean"}
    task = lm.Task(model, decoder="raw", **given)
    assert_array_equal(lm.load_input(loud, model, **given), loud)
    assert_array_equal(task.run(loud).outputs[0], loud)
    assert_array_equal([result.outputs[0] for result in task.stream([loud, loud])], [loud, loud])


def test_keywords_reach_a_tensor_that_looks_like_a_picture(model, sounds):
    task = lm.Task(model, labels=LABELS, **KEYWORD_TASK["inputs"][0])
    assert task.run(sounds / "down.wav").classes[0].label == "down"
    with pytest.raises(lm.InvalidShapeError, match="n_mfcc"):
        lm.Task(model, **with_features(n_mfcc=13)["inputs"][0])


def test_an_annotated_model_needs_no_task_and_promises_no_waveform(model, sounds, tmp_path):
    report = lm.write_metadata(model, KEYWORD_TASK, tmp_path / "packed.tflite")
    assert "compute no features" in str(report)
    task = lm.Task(tmp_path / "packed.tflite")
    assert task.model.metadata.inputs[0].audio is None
    assert task.run(sounds / "down.wav").classes[0].label == "down"


def test_draw_shows_the_spectrogram_over_a_lane_for_each_word(model, sounds, tmp_path):
    (tmp_path / "task.json").write_text(json.dumps(KEYWORD_TASK))
    sound = sounds / "right_left_up.wav"
    cli("run", model, sound, "--task", "task.json", "--draw", "a.png", cwd=tmp_path)
    pixels = np.asarray(Image.open(tmp_path / "a.png"), int)[:, 150:1150]
    is_bar = np.ptp(pixels[[303, 329, 355]], axis=2) > 100
    assert_array_equal(is_bar[:, [100, 400, 900]], np.eye(3))
    loudness = pixels[14:270].mean(axis=(0, 2))
    samples = soundfile.read(sound)[0]
    assert loudness[np.abs(samples).argmax() // 48] > 3 * np.median(loudness)


@pytest.mark.parametrize("length", [1, 300, 20000])
def test_draw_takes_silence_of_any_length_and_any_answer(tmp_path, length):
    soundfile.write(tmp_path / "a.wav", np.zeros(length), 8000)
    (tmp_path / "m.tflite").write_bytes(identity("float32", (1, 8000)))
    flags = "--sample-rate", 8000, "--decoder", "raw", "--draw", "a.png"
    cli("run", "m.tflite", "a.wav", *flags, cwd=tmp_path)
    assert np.asarray(Image.open(tmp_path / "a.png"))[14:270, 151:1150].max() <= 10


def test_verify_names_an_apps_mistake_from_the_folder_alone(model, sounds, tmp_path):
    golden, dumps, sound = tmp_path / "golden", tmp_path / "dumps", sounds / "down.wav"
    for overwrite in False, True:
        lm.record_golden(model, sound, golden, task=KEYWORD_TASK, overwrite=overwrite)
    shutil.copytree(golden, dumps)
    assert lm.verify_golden(golden, dumps)
    for mistake, cause in (
        ({"mel_scale": "slaney"}, "mel_scale"),
        ({"window": "hamming"}, "window"),
        ({"log": "db"}, "logarithm"),
        ({"padding": "reflect", "frames": 49}, "centering"),
        ({"gain": 32768}, "sample_range"),
        ({"gain": 1}, "sample_range"),
    ):
        wrong = lm.load_input(sound, model, task=with_features(**mistake))
        wrong.tofile(dumps / "case0_input0.bin")
        assert [finding.cause for finding in lm.verify_golden(golden, dumps).findings] == [cause]
    (golden / "case0_sound0.bin").write_bytes(b"")
    with pytest.raises(lm.FileError, match=r"case0_sound0\.bin has changed"):
        lm.verify_golden(golden, dumps)


def test_evaluate_scores_a_folder_of_sounds(model, labelled):
    report = lm.evaluate(model, labelled, KEYWORD_TASK)
    assert report.count == 48
    assert report.accuracy > 0.9


def test_a_search_replaces_a_wrong_style_and_keeps_a_right_one(model, labelled):
    search = lm.search_task(model, labelled, with_features(style="kaldi"))
    assert len(search.trials) == 7
    assert search.spec.values(0)["features"]["style"] in ("tf_signal", "tf_audio")
    assert lm.evaluate(model, labelled, search.spec).accuracy == search.trials[0].accuracy > 0.9
    assert lm.search_task(model, labelled, KEYWORD_TASK).spec == lm.infer_task(model, KEYWORD_TASK)


def test_a_search_finds_features_from_the_shape_alone_and_owns_up(model, labelled):
    search = lm.search_task(model, labelled, labels=LABELS)
    assert search.trials[0].accuracy > 0.9
    assert "did best in a search" in search.spec.assumed[0]
    assert lm.Task(model, search.spec).run(labelled / "left/0.wav").classes[0].label == "left"
