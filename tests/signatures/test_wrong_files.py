"""A wrong file says what it is, and one that claims too much is refused at once."""

import gzip
import io
import struct
import sys
import zipfile

import numpy as np
import pytest

import litemirror as lm
import models
from support import DIGITS, cli_error, in_child, saved
from tflite_writer import flatbuffer


def archive(*names):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        for name in names:
            file.writestr(name, DIGITS.read_bytes())
    return stream.getvalue()


FILES = {
    "empty": b"",
    "cut short": DIGITS.read_bytes()[:4000],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "HTML page": b"\n\n<!DOCTYPE html>\n<html><head></head></html>",
    "ZIP archive": archive("model.tflite"),
    ".task bundle": b"\0\0" + archive("hand_detector.tflite"),
    "gzip archive": gzip.compress(DIGITS.read_bytes()),
    "Keras export": archive("metadata.json", "config.json", "model.weights.h5"),
    "Keras HDF5": b"\x89HDF\r\n\x1a\n" + bytes(100),
    "SavedModel": b"\x08\x01\x12\x09\x0a\x07\x22\x05serve",
    "safetensors": struct.pack("<Q", 19) + b'{"__metadata__":{}}',
    "PyTorch file": archive("model/data.pkl").replace(b"TFL3", b"\0\0\0\0"),
    "TensorFlow.js": b'{"modelTopology": {}, "weightsManifest": []}',
}


@pytest.mark.parametrize("kind", FILES)
def test_what_a_file_is(load, tmp_path, kind):
    for source in FILES[kind], saved(tmp_path, FILES[kind]):
        with pytest.raises(lm.ModelLoadError, match=kind):
            load(source)


def test_folders_and_what_is_no_file(tmp_path):
    assert "is a folder" in cli_error("inspect", tmp_path)
    saved(tmp_path, b"", "saved_model.pb")
    assert "SavedModel" in cli_error("inspect", tmp_path)
    with pytest.raises(lm.ModelLoadError, match="not NoneType"):
        lm.Model.load(None)
    with pytest.raises(lm.InvalidOptionError, match="coreml"):
        lm.Model.load(DIGITS, "coreml")


def test_when_nothing_fits_each_format_has_its_reason():
    with pytest.raises(lm.ModelLoadError) as caught:
        lm.Model.load(b"some notes about a model")
    formats = "tflite", "ort", "onnx", "paddlejs", "mnn", "graphdef"
    assert [name for name in formats if f"not {name} (no " not in str(caught.value)] == []


def sharing(count):
    """``count`` subgraphs that are all one subgraph, whose ``count`` tensors are all one tensor."""
    import flatbuffers

    builder = flatbuffers.Builder()
    builder.StartObject(0)
    table = builder.EndObject()
    for slot in 0, 2:
        builder.StartVector(4, count, 4)
        for _ in range(count):
            builder.PrependUOffsetTRelative(table)
        vector = builder.EndVector()
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, vector, 0)
        table = builder.EndObject()
    builder.Finish(table, b"TFL3")
    return bytes(builder.Output())


def claiming_inputs(count):
    content = flatbuffer({2: [{1: np.int32([0x7ABC])}]}, b"TFL3")
    return content.replace(struct.pack("<2i", 1, 0x7ABC), struct.pack("<2i", count, 0))


CLAIMS = {
    "far more entries": lambda: sharing(20_000),
    "cut short or damaged": lambda: claiming_inputs(2**31 - 1),
    "the limit is 32": lambda: models.identity("float32", (1,) * 40),
    "nests deeper": lambda: b'{"ops":' + b"[" * 1_000_000,
    "the limit is 268435456": lambda: b'{"ops": [], "vars": []' + b" " * (256 << 20) + b"}",
    "limit of 2 GiB": lambda: (
        b'{"ops": [], "vars": [{"name": "w", "persistable": true, "shape": [99999, 99999]}]}'
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="uses resource limits")
@pytest.mark.parametrize("cause", [*CLAIMS, "a device"])
def test_a_claim_past_the_limits_is_refused_under_a_cap(tmp_path, cause):
    path = saved(tmp_path, CLAIMS[cause]()) if cause in CLAIMS else "/dev/zero"
    printed = in_child(
        """
        import os, resource, sys
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        import litemirror as lm
        try:
            lm.Model.load(sys.argv[1]).operators
        except lm.ModelLoadError as error:
            print(error)
        """,
        path,
    )
    assert cause in printed
