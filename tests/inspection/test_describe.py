import zipfile

import attrs
import pytest

import litemirror as lm
import models
from support import DIGITS, cli, cli_json, corpus_names, saved, stock


def test_the_report_is_what_the_command_prints():
    report = lm.describe(DIGITS)
    assert report.to_dict() == cli_json("inspect", DIGITS)
    assert f"{report}\n" == cli("inspect", DIGITS).stdout
    assert report.signatures["classify"].inputs[0].data_type is lm.DataType.INT8
    assert report.to_dict()["metadata"]["outputs"][0]["label_counts"] == {"": 10}
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        report.format = "onnx"


def test_a_detectors_roles_and_real_shapes(runtime):
    report = lm.describe(models.detector())
    assert [tensor.role for tensor in report.outputs] == ["scores", "boxes", "count", "classes"]
    engine = stock(models.detector(), runtime)
    engine.allocate_tensors()
    assert [tensor.allocated_shape for tensor in report.outputs] == [
        tuple(output["shape"]) for output in engine.get_output_details()
    ]
    assert "float32 1x3x4  48 bytes   boxes" in str(report)
    assert "scalar" not in str(report)


def test_packed_files_without_metadata():
    report = lm.describe(models.add(files={"metadata.json": "{}"}))
    assert report.packed_files == ("metadata.json",)
    assert str(report).count("metadata.json") == 1


def test_a_bundle_lists_its_models(tmp_path):
    path = tmp_path / "two.task"
    with zipfile.ZipFile(path, "w") as bundle:
        bundle.write(DIGITS, "digits.tflite")
        bundle.writestr("geometry.binarypb", b"not a model")
        bundle.writestr("add.tflite", models.add())
    assert cli_json("inspect", path) == {
        "format": "bundle",
        "models": ["digits.tflite", "add.tflite"],
    }
    listed = str(lm.describe(path)).splitlines()[1].strip()
    assert lm.describe(listed) == lm.describe(DIGITS)
    with pytest.raises(lm.ModelLoadError, match="cut short"):
        lm.describe(saved(tmp_path, path.read_bytes()[:-30]))


@pytest.mark.parametrize("name", corpus_names("t*/*.tflite"))
def test_every_public_model(corpus, name):
    assert "input 0" in str(lm.describe(corpus / name))
