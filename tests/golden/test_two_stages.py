"""A golden folder of two stages says in which one an app goes wrong."""

import json
import shutil
from pathlib import Path

import attrs
import numpy as np
import pytest

import litemirror as lm
from dumping import causes, record, verify
from litemirror.tasks.decoders.base import Item
from litemirror.tasks.decoders.tables import Table
from support import photo
from task_models import pair

VERSION_3 = Path(__file__).with_name("golden_v3")
BOXES = [8, 16, 16, 24], [40, 40, 48, 48]


@pytest.fixture(scope="module")
def hands(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hands") / "golden"
    source = corpus / "families/inputs/hands.jpg"
    record(corpus / "families/hand_landmarker.task", source, folder)
    return folder, lm.Task(corpus / "families/hand_landmarker.task"), source


def app_dumps(task, source, change=lambda crop: crop, nudge=0, **preparation):
    """An app whose detector's numbers are off by ``nudge``, and that may crop in its own way."""
    stage, found = task.spec.then, task.run(source)
    boxes, scores = found.outputs
    scores = scores.copy()
    scores[scores < scores.max() - 0.5] += nudge / 10
    outputs = boxes + np.float32(nudge), scores
    decoder = task.spec.decoder
    tables = [Table(array[0], None) for array in outputs]
    detections = decoder.decode(Item(tables, [], found.placement))
    dumps = {f"case0_output{at}": array for at, array in enumerate(outputs)}
    interpreter = lm.Interpreter(stage.model)
    for rank, detection in enumerate(detections):
        crop = change(stage.crop.crop(source, detection))
        tensor = lm.load_input(crop, stage.model, task=stage.spec, **preparation)
        dumps[f"case0_crop{rank}_input0"] = tensor
        results = enumerate(interpreter.run(tensor))
        dumps |= {f"case0_crop{rank}_output{at}": array for at, array in results}
    return dumps


@pytest.mark.parametrize("nudge", [0, 1e-3, 0.02])
def test_a_right_app_passes_though_rounding_moves_its_crops(hands, nudge):
    golden, task, source = hands
    report = verify(golden, **app_dumps(task, source, nudge=nudge))
    assert report, report


def scaled(crop, factor):
    return attrs.evolve(crop, width=crop.width * factor, height=crop.height * factor)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda crop: attrs.evolve(crop, angle=0), "is not rotated"),
        (lambda crop: attrs.evolve(crop, angle=-crop.angle), "rotated the wrong way"),
        (lambda crop: scaled(crop, 1 / 2.6), "is not enlarged"),
        (lambda crop: scaled(crop, 1.2), "not the pixels of the detection's crop"),
        (lambda crop: attrs.evolve(crop, angle=crop.angle - 26.6), "not the pixels"),
        (lambda crop: attrs.evolve(crop, center_x=crop.center_x + 12), "not the pixels"),
    ],
)
@pytest.mark.parametrize("nudge", [0, 0.02])
def test_a_wrong_crop_is_named(hands, change, words, nudge):
    golden, task, source = hands
    report = verify(golden, **app_dumps(task, source, change, nudge))
    assert causes(report) == ("input", ["crop", "crop"])
    assert report.findings[0].message.startswith("in the second stage")
    assert words in report.findings[0].message


@pytest.mark.parametrize(
    ("preparation", "cause"),
    [({"color": "bgr"}, "channel_order"), ({"normalization": "-1..1"}, "normalization")],
)
def test_a_right_crop_with_wrong_values_is_no_crop_mistake(hands, preparation, cause):
    golden, task, source = hands
    report = verify(golden, **app_dumps(task, source, **preparation))
    assert causes(report) == ("input", [cause, cause])


@pytest.mark.parametrize("nudge", [0, 0.02])
def test_wrong_outputs_are_blamed_on_their_stage(hands, nudge):
    golden, task, source = hands
    dumps = app_dumps(task, source, nudge=nudge)
    wrong = verify(golden, **dumps | {"case0_crop1_output0": dumps["case0_crop1_output0"] / 2})
    assert [(f.file, f.message[:19]) for f in wrong.findings] == [
        ("case0_crop1_output0.bin", "in the second stage")
    ]
    wrong = verify(golden, **dumps | {"case0_output0": dumps["case0_output0"] * 2})
    assert [f.message[:18] for f in wrong.findings] == ["in the first stage"]


def test_detections_that_all_but_tie_may_change_places(tmp_path):
    golden = tmp_path / "golden"
    detector, task = pair(*BOXES)
    detector = detector.replace(np.float32(0.8).tobytes(), np.float32(0.8999).tobytes())
    record(detector, photo((64, 64)), golden, task=task)
    files = {path.stem: np.fromfile(path, np.float32) for path in golden.glob("*.bin")}
    swapped = {
        f"case0_crop{rank}_{kind}0": files[f"case0_crop{1 - rank}_{kind}0"]
        for rank in (0, 1)
        for kind in ("input", "output")
    }
    assert causes(verify(golden, **swapped)) == ("input", ["crop", "crop"])
    assert verify(golden, case0_output1=files["case0_output1"][[1, 0, 2, 3]], **swapped)


def test_a_missing_dump_a_new_second_model_and_overwriting(tmp_path):
    golden = tmp_path / "golden"
    detector, task = pair(*BOXES)
    record(detector, photo((64, 64)), golden, task=task)
    assert causes(verify(golden, case0_crop1_input0=None)) == ("input", ["missing_file"])
    assert lm.verify_golden(golden, model=detector, task=task)
    assert "second stage was not run" in str(lm.verify_golden(golden, model=detector))
    _, other = pair(*BOXES, side=4)
    assert causes(lm.verify_golden(golden, model=detector, task=other))[1] == ["interface"]
    record(pair(BOXES[0])[0], photo((64, 64)), golden, task=task, overwrite=True)
    assert not list(golden.glob("*crop1*"))


def test_a_crop_that_the_folder_lacks_fails(tmp_path):
    golden = tmp_path / "golden"
    detector, task = pair(BOXES[0])
    record(detector, photo((64, 64)), golden, task=task)
    dumps = shutil.copytree(golden, tmp_path / "dumps")
    for name in "input0", "output0":
        shutil.copy(dumps / f"case0_crop0_{name}.bin", dumps / f"case0_crop1_{name}.bin")
    (finding,) = lm.verify_golden(golden, dumps).findings
    assert (finding.cause, finding.file) == ("crop", "case0_crop1_input0.bin")


def test_an_answer_is_held_to_the_apps_own_crops(hands):
    """Its landmarks have moved with its crops, and the recorded ones are then wrong for it."""
    golden, task, source = hands
    dumps = app_dumps(task, source, nudge=0.02)
    moved = dumps["case0_crop0_output0"] + np.float32([4, 0, 0] * 21)
    assert verify(golden, **dumps | {"case0_crop0_output0": moved})
    answer = golden.with_name("dump") / "case0_answer.json"
    answer.write_text(json.dumps(task.run(source).to_dict()))
    assert verify(golden, **dumps)
    report = verify(golden, **dumps | {"case0_crop0_output0": moved})
    answer.unlink()
    assert [finding.file for finding in report.findings] == [answer.name]


def test_a_folder_without_a_detection_proves_nothing_of_the_second_stage(tmp_path):
    detector, task = pair()
    with pytest.raises(lm.SuspectOutputError, match="Second stage: No case has a detection"):
        record(detector, photo(), tmp_path / "golden", task=task)
    assert list(tmp_path.iterdir()) == []


def test_a_guess_in_the_second_stage_is_refused_or_noted(golden):
    detector, task = pair(*BOXES, inputs=[{"normalization": "0..255"}])
    with pytest.raises(lm.UnsettledTaskError, match="second stage"):
        lm.record_golden(detector, photo((64, 64)), golden, task=task)
    record(detector, photo((64, 64)), golden, task=task)
    assert any("second stage" in note and "assumed rgb" in note for note in verify(golden).notes)


def test_version_3_keeps_opening(tmp_path):
    golden = shutil.copytree(VERSION_3, tmp_path / "golden")
    assert verify(golden)
    blank = np.zeros(8 * 8 * 3, np.float32)
    assert causes(verify(golden, case0_crop1_output0=blank)) == ("output", ["output_mismatch"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda then: then["crops"].pop(),
        lambda then: then["crops"][0].update(case=7),
        lambda then: then["crops"][0].update(rank=7),
        lambda then: then["crops"][0].update(width=0),
        lambda then: then["rule"].update(scale="x"),
        lambda then: then["manifest"].pop("cases"),
        lambda then: then.update(manifest=3),
    ],
)
def test_a_damaged_second_stage_is_named(damage, tmp_path):
    golden = shutil.copytree(VERSION_3, tmp_path / "golden")
    manifest = json.loads((golden / "manifest.json").read_bytes())
    damage(manifest["then"])
    (golden / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(lm.FileError, match="is damaged"):
        verify(golden)
