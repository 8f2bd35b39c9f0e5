import io
import zipfile

import attrs
import pytest
from numpy import float32, uint8, uint32

import litemirror as lm
import models
from support import DIGITS


def with_metadata(graph, files=None):
    content = models.identity("float32", (1, 2), metadata={0: "m", 3: [graph]}, files=files)
    return lm.Model.load(content).metadata


def test_the_embedded_model_describes_itself():
    metadata = lm.Model.load(DIGITS).metadata
    image = metadata.inputs[0]
    assert (image.image.color_space, image.mean, image.std) == ("grayscale", (0,), (255,))
    assert metadata.outputs[0].labels[7] == "seven"
    assert metadata.read_file("labels.txt") == zipfile.ZipFile(DIGITS).read("labels.txt")


def test_a_model_without_metadata_and_metadata_without_tensors():
    assert lm.Model.load(models.add()).metadata is None
    assert with_metadata({}).inputs == (lm.TensorMetadata(),)


def test_labels_by_locale():
    files = [{0: "en.txt", 2: uint8(2), 3: "en"}, {0: "fr.txt", 2: uint8(2), 3: "fr"}]
    scores = with_metadata(
        {3: [{6: files}]}, {"en.txt": "cat\ndog", "fr.txt": "chat\nchien"}
    ).outputs[0]
    assert scores.labels == ("cat", "dog")
    assert scores.labels_by_locale == {"en": ("cat", "dog"), "fr": ("chat", "chien")}


def test_properties_and_tokenizers():
    box = {0: uint8(3), 1: {0: uint32([1, 0, 3, 2]), 1: uint8(3), 2: uint8(1)}}
    image = {0: uint8(2), 1: {0: uint8(1), 1: {0: uint32(4), 1: uint32(3)}}}
    normalization = {0: uint8(1), 1: {0: float32([1, 2, 3]), 1: float32([4])}}
    pieces = {0: uint8(5), 1: {0: [{0: "pieces.model"}]}}
    bert = {0: uint8(4), 1: {0: [{0: "vocab.txt", 2: uint8(5)}]}}
    metadata = with_metadata(
        {2: [{2: ["n", "c"], 3: image, 4: [normalization, pieces]}], 3: [{3: box}], 5: [bert]}
    )
    x = metadata.inputs[0]
    assert (x.image, x.dimension_names) == (lm.ImageProperties("rgb", (4, 3)), ("n", "c"))
    assert (x.mean, x.std) == ((1, 2, 3), (4,))
    assert x.tokenizer == lm.Tokenizer("sentencepiece", model_file="pieces.model")
    assert metadata.outputs[0].bounding_box == lm.BoundingBoxProperties(
        (1, 0, 3, 2), "center", "pixel"
    )
    assert metadata.tokenizer == lm.Tokenizer("bert", "vocab.txt")
    assert [file.name for file in metadata.files] == ["vocab.txt", "pieces.model"]


def test_public_metadata(corpus):
    ssd = lm.Model.load(
        corpus / "tflite/ssd_mobilenet_v1_coco_uint8_postprocess_metadata.tflite"
    ).metadata
    assert ssd.outputs[0].bounding_box == lm.BoundingBoxProperties(
        (1, 0, 3, 2), "boundaries", "ratio"
    )
    assert (ssd.outputs[1].labels[16:18], ssd.inputs[0].mean) == (("cat", "dog"), (127.5,))
    yamnet = lm.Model.load(corpus / "tflite/yamnet_audio_metadata.tflite").metadata
    assert yamnet.inputs[0].audio == lm.AudioProperties(16000, 1)


def test_a_missing_or_cut_archive_spoils_only_the_files():
    with pytest.raises(lm.FileError, match=r"no file 'other'.*labels\.txt"):
        lm.Model.load(DIGITS).metadata.read_file("other")
    metadata = lm.Model.load(DIGITS.read_bytes()[:-30]).metadata
    assert metadata.inputs[0].std == (255,)
    with pytest.raises(lm.ModelLoadError, match="cut short"):
        _ = metadata.outputs[0].labels


def test_a_packed_file_past_the_limit_is_refused():
    stream = io.BytesIO(models.described("float32", (1,)))
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("huge", bytes((64 << 20) + 1))
    with pytest.raises(lm.ModelLoadError, match="the limit is"):
        lm.Model.load(stream.getvalue()).metadata.read_file("huge")


def calibrated(table):
    units = [{0: uint8(2), 1: {0: uint8(2), 1: float32(0.25)}}, {0: uint8(3), 1: {0: float32(0.5)}}]
    scores = {
        4: units,
        5: {0: float32([1]), 1: float32([0])},
        6: [{0: "calibration.csv", 2: uint8(4)}],
    }
    groups = {7: [{0: "text", 1: ["ids", "mask"]}], 8: [{0: "result", 1: ["scores"]}]}
    return with_metadata({3: [scores], **groups}, {"calibration.csv": table})


def test_groups_statistics_calibration_and_threshold():
    metadata = calibrated("1,2,3\r\n\r\n0.5, 1e-1,-2,0.125\r\n")
    assert [(group.name, group.tensor_names) for group in metadata.input_groups] == [
        ("text", ("ids", "mask"))
    ]
    assert metadata.output_groups[0].tensor_names == ("scores",)
    scores = metadata.outputs[0]
    assert (scores.statistics.min, scores.statistics.max) == ((0,), (1,))
    assert scores.score_threshold == 0.5
    calibration = scores.score_calibration
    assert (calibration.transformation, calibration.default_score) == ("inverse_logistic", 0.25)
    assert [row and attrs.astuple(row) for row in calibration.rows] == [
        (1, 2, 3, None),
        None,
        (0.5, 0.1, -2, 0.125),
    ]


@pytest.mark.parametrize("line", ["1,2", "1,2,3,4,5", "a,b,c", "1,nan,3"])
def test_a_bad_calibration_row_is_named(line):
    calibration = calibrated(f"1,1,1\n{line}").outputs[0].score_calibration
    with pytest.raises(lm.ModelLoadError, match=r"line 2 of .*calibration\.csv"):
        _ = calibration.rows


def test_packed_files_need_no_metadata():
    packed = lm.Model.load(models.add(files={"metadata.json": "{}"})).declaration
    assert (packed.metadata, packed.packed_file_names) == (None, ("metadata.json",))
    assert packed.read_packed_file("metadata.json") == b"{}"
    assert lm.Model.load(models.add()).declaration.packed_file_names == ()


@pytest.mark.parametrize("suffix", [".onnx", ".ort"])
def test_onnx_properties(tmp_path, suffix):
    onnx = pytest.importorskip("onnx")
    from other_models import onnx_model

    tensors = {"x": (1, [1])}, {"y": (1, [1])}
    proto = onnx.load_from_string(onnx_model([("Relu", ["x"], ["y"], {})], *tensors))
    onnx.helper.set_model_props(proto, {"task": "detect", "names": "{0: 'person'}"})
    model = lm.Model.load(proto.SerializeToString())
    if suffix == ".ort":
        model = lm.convert_model(model, tmp_path / "model.ort")
    assert model.declaration.properties == {"task": "detect", "names": "{0: 'person'}"}
