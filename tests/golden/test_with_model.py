"""Running an app's own input here, replaying a folder on a new export, and float16."""

import os
import shutil

import numpy as np
import pytest
from numpy import float32

import litemirror as lm
import mistakes
import models
from dumping import causes, record, recorded, verify
from support import DIGITS, RUNTIMES, SEVEN, photo, stock, stock_run

needs_litert = pytest.mark.skipif("litert" not in RUNTIMES, reason="only LiteRT runs in float16")

CLASSES = {"decoder": {"kind": "classes"}}
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.normal(size=(20, 64)).astype(float32)
X = RANDOM.normal(size=(1, 64)).astype(float32)


@pytest.fixture
def app(golden):
    """It resizes with four pixels, for a model whose output is its input."""
    app = mistakes.App(photo((400, 300), 1), "float32", "phone")
    lm.record_golden(mistakes.MODELS["float32"], app.photo, golden)
    return app


def dumps_of(tensor):
    return {"case0_input0": tensor, "case0_output0": tensor}


def test_another_filter_passes_with_the_model_and_a_note(golden, app):
    without = verify(golden, **dumps_of(app.right()))
    assert causes(without) == ("input", ["resampling"])
    assert "verify with the model" in without.notes[0]
    report = verify(golden, mistakes.MODELS["float32"], **dumps_of(app.right()))
    assert report.ok
    assert "resampling only" in report.notes[0]


def test_the_outputs_for_the_apps_own_input_are_checked(golden, app):
    for wrong in app.right() * np.nan, app.right() * 0, recorded(golden)[0]:
        dumps = {"case0_input0": app.right(), "case0_output0": wrong}
        report = verify(golden, mistakes.MODELS["float32"], **dumps)
        assert causes(report) == ("output", ["output_mismatch"])


@pytest.mark.parametrize("width", [0.75, 0.94])
def test_a_crop_fails_with_the_model_too(golden, app, width):
    cropped = app.framed(mistakes.centre(app.photo, width, 1))
    report = verify(golden, mistakes.MODELS["float32"], **dumps_of(cropped))
    assert causes(report) == ("input", ["resampling"])
    assert "it crops" in report.findings[0].message


def test_a_change_of_colour_or_place_is_no_resampling(golden, app):
    grey = app.right(np.asarray(app.photo.resize(mistakes.SIZE).convert("L").convert("RGB")))
    for wrong in grey, app.framed((40, 0, 400, 300)):
        assert verify(golden, mistakes.MODELS["float32"], **dumps_of(wrong)).side == "input"


def test_a_filter_that_changes_the_answer_fails(golden):
    exact, noisy = (mistakes.App(photo((400, 300), 1), "float32", n) for n in ("exact", "phone"))
    noise = (noisy.right() - exact.right()).ravel()
    tensors = [("x", "float32", mistakes.SHAPE)], ("y", "float32", (1, 2))
    weights = np.stack([-noise, noise]) / (noise @ noise)
    bias = float32([1, 0]) - weights @ exact.right().ravel()
    content = models.one_operator(models.FULLY_CONNECTED, *tensors, [weights, bias])
    record(content, exact.photo, golden, task=CLASSES, mean=127.5, std=127.5)
    (output,) = stock_run(stock(content, RUNTIMES[0]), [noisy.right()[None]])
    report = verify(golden, content, case0_input0=noisy.right(), case0_output0=output)
    assert causes(report) == ("input", ["resampling"])
    assert "best class is class 1, not class 0" in report.findings[0].message


def test_dumps_are_not_checked_with_another_model(golden):
    lm.record_golden(DIGITS, SEVEN, golden)
    with pytest.raises(lm.InvalidOptionError, match="not the file"):
        verify(golden, models.dense(WEIGHTS))


@pytest.mark.parametrize(
    ("weights", "task", "found"),
    [
        (WEIGHTS, None, []),
        (WEIGHTS * 1.01, None, ["output_mismatch"]),
        (WEIGHTS * 1.01, CLASSES, []),
        (WEIGHTS[::-1], CLASSES, ["output_mismatch"]),
        (WEIGHTS[:19], CLASSES, ["output_mismatch"]),
        (WEIGHTS[:, :32], CLASSES, ["interface"]),
    ],
)
def test_a_folder_is_replayed_on_a_new_export(golden, weights, task, found):
    record(models.dense(WEIGHTS), X, golden, task=task)
    assert causes(lm.verify_golden(golden, model=models.dense(weights)))[1] == found


def test_a_quantized_export_is_replayed_through_real_values(golden):
    scores = float32([[0.1, 0.7, 0.2]])
    record(models.identity("float32", (1, 3)), scores, golden, task=CLASSES)
    assert lm.verify_golden(golden, model=models.identity("int8", (1, 3), 1 / 255, -128))
    assert not lm.verify_golden(golden, model=models.identity("int8", (1, 3), 1 / 2550, -128))


@needs_litert
@pytest.mark.parametrize("task", [None, CLASSES])
def test_float16_is_named_unless_the_folder_makes_room_for_it(golden, task):
    content = models.dense(WEIGHTS)
    half = (X.astype(np.float16) @ WEIGHTS.T.astype(np.float16)).astype(float32)
    record(content, X, golden, task=task)
    assert causes(verify(golden, case0_output0=half)) == ("output", ["precision"])
    for wrong in half * 0, half / 2, half.round(), half[:, ::-1]:
        assert causes(verify(golden, case0_output0=wrong)) == ("output", ["output_mismatch"])
    manifest = record(content, X, golden, task=task, precision="float16", overwrite=True)
    assert "litert/float16" in manifest["measurement"]["kernel_sets"]
    assert verify(golden, case0_output0=half).ok
    assert not verify(golden, case0_output0=half / 2)


@needs_litert
def test_a_model_that_overflows_in_float16_is_refused(golden):
    content, x = models.dense(float32([[1e3, 1e3], [1, 0]])), float32([[100, 100]])
    with pytest.raises(lm.SuspectOutputError, match="overflows in float16"):
        record(content, x, golden, task=CLASSES, precision="float16")
    assert not golden.exists()


@needs_litert
def test_an_answer_that_float16_changes_is_noted(golden):
    content = models.dense(float32([[10.003, -10], [0.001, 0]]))
    cases = [float32([[100, 100]]), float32([[1, 0]])]
    manifest = record(content, cases, golden, task=CLASSES, precision="float16")
    note = manifest["notes"][0]
    assert "In case 0, float16 changes the answer. The best class is class 1" in note
    assert note in verify(golden).notes


def test_float16_needs_an_engine_that_has_it(corpus, golden):
    pytest.importorskip("onnxruntime")
    model = corpus / "other/onnx/mnist.onnx"
    with pytest.raises(lm.EngineUnavailableError, match="only a TFLite model"):
        record(model, SEVEN, golden, precision="float16", normalization="0..1")


def test_an_unknown_precision_is_refused(golden):
    with pytest.raises(lm.InvalidOptionError, match="float16"):
        lm.record_golden(DIGITS, SEVEN, golden, precision="half")
    assert not golden.exists()


@pytest.mark.parametrize("model", [None, DIGITS])
def test_a_folder_as_its_own_dumps_proves_nothing(golden, tmp_path, model):
    lm.record_golden(DIGITS, SEVEN, golden)
    (tmp_path / "link").symlink_to(golden)
    shutil.copytree(golden, tmp_path / "symbolic", copy_function=os.symlink)
    shutil.copytree(golden, tmp_path / "hard", copy_function=os.link)
    for name in "golden", "hard/../golden", "link", "symbolic", "hard":
        report = lm.verify_golden(golden, tmp_path / name, model=model)
        assert report.ok
        assert "The dumps are the golden folder's own files" in report.notes[0]
        assert "proves nothing" in str(report)
    (tmp_path / "hard/case0_input0.bin").unlink()
    shutil.copy(golden / "case0_input0.bin", tmp_path / "hard")
    assert "such as case0_output0.bin" in lm.verify_golden(golden, tmp_path / "hard").notes[0]
    assert verify(golden, model).notes == ()
