import numpy as np

import models
from support import DIGITS, cli, cli_json, saved
from tflite_writer import Graph, model


def test_tensors_signatures_operators_and_metadata():
    text = cli("inspect", DIGITS).stdout
    expected = [
        "int8 ?x8x8x1",
        "64 bytes",
        "zero point -128",
        "Signature classify",
        "SOFTMAX v2",
        "std 255",
        "10 labels",
    ]
    assert [part for part in expected if part not in text] == []
    assert "warning" not in text


def test_names_against_positions_and_the_warning_about_a_swap():
    data = cli_json("inspect", "example:add_and_multiply.tflite")
    assert [(t["index"], t["name"]) for t in data["signatures"]["add"]["inputs"]] == [
        (0, "y"),
        (1, "x"),
    ]
    assert "input 0 'y' and input 1 'x' have the same size" in data["warnings"][0]


def test_a_model_that_cannot_run_here(tmp_path):
    content = models.with_operators(("FlexErf", 1), (models.ADD, 99))
    assert "ADD v99  FlexErf (Flex)" in cli("inspect", saved(tmp_path, content)).stdout


def test_text_from_a_model_stays_text(tmp_path):
    hostile = "../../[red]\x1b[2J\r\nescaped"
    graph = Graph()
    graph.inputs = graph.outputs = [graph.tensor(hostile, "float32", (1, 2))]
    metadata = {0: hostile, 3: [{3: [{6: [{0: "labels", 2: np.uint8(2)}]}]}]}
    content = model(
        [graph], {hostile: (0, {hostile: 0}, {hostile: 0})}, metadata, {"labels": "\x1b]0;a\x07\nb"}
    )
    folder = tmp_path / "a" / "b"
    folder.mkdir(parents=True)
    path, x = saved(folder, content), saved(folder, bytes(8), "x.bin")
    printed = cli("inspect", path).stdout + cli("run", path, x, "-o", folder / "out").stdout
    assert all(char.isprintable() for char in printed.replace("\n", ""))
    assert r"../../[red]\x1b[2J\r\nescaped" in printed
    written = {file.name for file in tmp_path.rglob("*") if file.is_file()}
    assert written == {"model.tflite", "x.bin", "output_0.bin", "output_0.npy"}
