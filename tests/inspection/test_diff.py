import struct

import numpy as np
import pytest

import litemirror as lm
import models
from litemirror_signatures.tflite import schema
from support import DIGITS, cli, cli_json, saved
from tflite_writer import Graph, model


def changes(old, new):
    report = lm.diff(old, new)
    assert report.ok == (not any(change.breaking for change in report.changes))
    return sorted({(change.kind, change.breaking) for change in report.changes})


def with_outputs(*outputs, key="serving_default"):
    """Each output is a tensor name, a size and a name in the signature."""
    graph = Graph()
    graph.inputs = [graph.tensor("x", "float32", (1,))]
    graph.outputs = [graph.tensor(name, "float32", (size,)) for name, size, _ in outputs]
    names = {alias: at + 1 for at, (_, _, alias) in enumerate(outputs)}
    return model([graph], {key: (0, {"x": 0}, names)} if key else None)


BOXES, SCORES = ("call:0", 4, "boxes"), ("call:1", 4, "scores")
PLAIN = models.identity("float32", (1, 3))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (DIGITS, DIGITS, []),
        (PLAIN, models.identity("float16", (1, 3)), [("type", True)]),
        (PLAIN, models.identity("float32", (1, 4)), [("shape", True)]),
        (PLAIN, models.identity("float32", (-1, 3)), [("shape", False)]),
        (models.identity("float32", (-1, 3)), PLAIN, [("shape", True)]),
        (
            models.identity("int8", (1,), 0.5, 0),
            models.identity("int8", (1,), 0.5, 1),
            [("quantization", True)],
        ),
        (with_outputs(BOXES, SCORES), with_outputs(SCORES, BOXES), [("order", True)]),
        # Shuffled, and the converter's tensor names stay where they were.
        (
            with_outputs(BOXES, SCORES),
            with_outputs(("call:0", 4, "scores"), ("call:1", 4, "boxes")),
            [("name", False), ("order", True)],
        ),
        (
            with_outputs(("a", 1, ""), ("b", 2, ""), key=None),
            with_outputs(("a", 2, ""), ("b", 1, ""), key=None),
            [("name", False), ("order", True)],
        ),
        (with_outputs(BOXES), with_outputs(("other", 4, "boxes")), [("name", False)]),
        (with_outputs(BOXES), with_outputs(("call:0", 4, "rectangles")), [("name", True)]),
        (with_outputs(BOXES), with_outputs(BOXES, SCORES), [("count", False)]),
        (with_outputs(BOXES, SCORES), with_outputs(BOXES), [("count", True)]),
        (
            with_outputs(BOXES),
            with_outputs(BOXES, key="detect"),
            [("signature", False), ("signature", True)],
        ),
        (
            models.described("float32", (1,), mean=[0], std=[1]),
            models.described("float32", (1,), mean=[0], std=[255]),
            [("normalization", True)],
        ),
        (
            PLAIN,
            models.described("float32", (1, 3), mean=[0], std=[1], labels="a\nb\nc"),
            [("labels", False), ("normalization", False)],
        ),
        (
            models.described("float32", (2,), labels="a\nb"),
            models.described("float32", (2,), labels="b\na"),
            [("labels", True)],
        ),
        (
            models.described("float32", (2,), labels="a\nb"),
            models.described("float32", (2,), labels="a\r\nb\r\n"),
            [],
        ),
        (
            models.described("float32", (9,), audio=(8000, 1)),
            models.described("float32", (9,), audio=(16000, 1)),
            [("audio", True)],
        ),
        (models.add(), models.add(version=5), [("runtime", True)]),
        (models.add(version=5), models.add(), [("runtime", False)]),
        (models.add(), models.add(code="FlexAddV2"), [("operator", True)]),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_breaking_and_harmless_changes(old, new, expected):
    assert changes(old, new) == expected


def test_a_change_in_another_signature_is_named_with_it():
    def second(size):
        graphs = [Graph(), Graph()]
        for graph, length in zip(graphs, (1, size), strict=True):
            graph.inputs = graph.outputs = [graph.tensor("t", "float32", (length,))]
        return model(graphs, {key: (at, {"x": 0}, {}) for at, key in enumerate("ab")})

    (change,) = lm.diff(second(2), second(3)).changes
    assert str(change) == "shape: signature 'b': input 0 'x': float32 2 is now float32 3"


def test_the_command(tmp_path):
    old, new = (
        saved(tmp_path, with_outputs(BOXES, SCORES), "old"),
        saved(tmp_path, with_outputs(SCORES, BOXES), "new"),
    )
    assert cli_json("diff", old, old) == {"ok": True, "changes": []}
    assert (
        "breaking\n  order: output 0 'call:0' is now at position 1"
        in cli("diff", old, new, status=1).stdout
    )


def test_each_side_of_a_changed_input_has_its_own_type():
    report = lm.diff(PLAIN, models.identity("uint8", (1, 4)))
    assert "shape: input 0 'x': float32 1x3 is now uint8 1x4" in str(report)
    assert not report


def reordered(content, order):
    """The detector without metadata, with its outputs in another order and under new names."""
    content = content.replace(b"TFLITE_METADATA", b"SOMETHING_OTHER")
    edited = bytearray(content)
    graph = schema.Model.root(content).subgraphs[0]
    outputs = graph.file.follow(graph.position_of("outputs")) + 4
    struct.pack_into("<4i", edited, outputs, *graph.outputs[order])
    for position, tensor_id in enumerate(graph.outputs[order]):
        name = graph.file.follow(graph.tensors[tensor_id].position_of("name")) + 4
        edited[name : name + 4] = b"new%d" % position
    return content, bytes(edited)


@pytest.mark.parametrize("name", [None, "ssd_mobilenet_v1_coco_uint8_postprocess_metadata"])
def test_a_detectors_outputs_are_paired_by_their_roles(request, name):
    content = models.detector()
    if name:
        content = (request.getfixturevalue("corpus") / f"tflite/{name}.tflite").read_bytes()
    old, new = reordered(content, [2, 0, 3, 1])
    assert changes(old, new) == [("name", False), ("order", True)]
    boxes_now = 1 if name else 3
    assert f"(the boxes) is now at position {boxes_now}" in str(lm.diff(old, new))
    assert changes(*reordered(content, [0, 1, 2, 3])) == [("name", False)]


def ultralytics_export(date, *names):
    description = {"date": date, "task": "classify", "names": dict(enumerate(names))}
    metadata = {3: [{3: [{6: [{0: "temp_meta.txt", 2: np.uint8(2)}]}]}]}
    files = {"temp_meta.txt": repr(description)}
    return models.identity("float32", (1, 2), metadata=metadata, files=files)


def test_ultralytics_labels_count_and_the_rest_of_its_description_does_not():
    old = ultralytics_export("Monday", "cat", "dog")
    assert changes(old, ultralytics_export("Tuesday", "cat", "dog")) == []
    (change,) = lm.diff(old, ultralytics_export("Monday", "dog", "cat")).changes
    assert change.breaking
    assert "2 labels moved, first at 0: 'cat' is now 'dog'" in change.message
