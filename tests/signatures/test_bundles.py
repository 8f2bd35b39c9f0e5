"""Models within a MediaPipe bundle, or any other ZIP archive."""

import io
import random
import zipfile

import pytest

import litemirror as lm
import models
from support import DIGITS, saved


def bundle(members, method=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return b"\0\0" + stream.getvalue()


@pytest.fixture
def nested(tmp_path):
    inner = bundle({"add.tflite": models.add(), "notes.txt": b"not a model"})
    members = {"models/digits.tflite": DIGITS.read_bytes(), "inner.task": inner}
    return saved(tmp_path, bundle(members, zipfile.ZIP_DEFLATED), "outer.task")


def test_a_member_goes_wherever_a_path_goes(nested):
    digits = lm.Model.load(nested / "models/digits.tflite")
    assert (digits.file_name, digits.sha256) == ("digits.tflite", lm.Model.load(DIGITS).sha256)
    assert digits.metadata.outputs[0].labels[7] == "seven"
    assert lm.Interpreter(f"{nested}/inner.task/add.tflite").run([1], [2])[0].item() == 3


def test_the_bundle_itself_and_a_missing_member_list_the_models(nested):
    for path in nested, nested / "digits.tflite", nested / "inner.task/other.tflite":
        with pytest.raises(lm.ModelLoadError, match=r"'models/digits.tflite', 'inner.task/add"):
            lm.Model.load(path)
    with pytest.raises(lm.ModelLoadError, match="neither a folder nor a bundle"):
        lm.Model.load(DIGITS / "labels.txt")


def test_limits(tmp_path, monkeypatch):
    content = models.add()
    for _ in range(5):
        content = bundle({"a": content})
    deep = saved(tmp_path, content, "deep.task")
    for path in deep, deep / "a/a/a/a/a":
        with pytest.raises(lm.ModelLoadError, match="deeper than the limit of 4"):
            lm.Model.load(path)

    monkeypatch.setattr("litemirror_signatures.archives.MAX_INFLATED_BYTES", 1 << 20)
    padded = bundle({"a.tflite": models.add() + bytes(2 << 20)}, zipfile.ZIP_DEFLATED)
    with pytest.raises(lm.ModelLoadError, match="more than the limit, 1 MiB"):
        lm.Model.load(saved(tmp_path, padded, "large.task") / "a.tflite")


def test_a_damaged_bundle_is_refused_or_gives_the_same_model(tmp_path):
    model = models.add()
    content = bundle({"inner.task": bundle({"add.tflite": model})}, zipfile.ZIP_DEFLATED)
    generator, refusals = random.Random(0), 0
    for _ in range(500):
        damaged = bytearray(content)
        damaged[generator.randrange(len(damaged))] = generator.randrange(256)
        path = saved(tmp_path, damaged, "outer.task")
        try:
            assert lm.Model.load(path / "inner.task/add.tflite").declaration.content == model
        except lm.ModelLoadError:
            refusals += 1
    assert refusals > 250


def test_mediapipes_own_bundle(corpus):
    landmarks = corpus / "tasks/face_landmarker.task/face_landmarks_detector.tflite"
    assert lm.Model.load(landmarks).inputs[0].shape == (1, 192, 192, 3)
