"""Writing out the RESHAPE that a FULLY_CONNECTED does by itself."""

import numpy as np
from numpy.testing import assert_array_equal

import litemirror as lm
import models
from litemirror_signatures.tflite.flattening import implicit_flattenings, with_explicit_flattening
from support import FIRST_DIGITS, cli, sample, stock, stock_run
from tflite_writer import Graph, model


def two_heads():
    graph = Graph()
    graph.inputs = [graph.tensor("x", "float32", (1, 2, 3))]
    for head in "ab":
        weights = graph.constant("weights", np.full((2, 6), ord(head), "f4"))
        graph.outputs.append(graph.tensor(head, "float32", (1, 2)))
        graph.operator(models.FULLY_CONNECTED, [*graph.inputs, weights, -1], graph.outputs[-1:])
    return model([graph])


def test_the_model_gains_one_reshape_and_computes_the_same(runtime):
    for content in FIRST_DIGITS.read_bytes(), two_heads():
        old = lm.Model.load(content)
        new = lm.Model.load(with_explicit_flattening(old.declaration))
        names = [[node.operator.name for node in m.declaration.nodes()] for m in (old, new)]
        assert names[1] == ["RESHAPE", *names[0]]
        assert not implicit_flattenings(new.declaration)
        inputs = [sample(spec) for spec in old.inputs]
        outputs = [stock_run(stock(m.declaration.content, runtime), inputs) for m in (old, new)]
        assert_array_equal(*outputs)


def test_a_model_that_needs_none_is_not_copied():
    declaration = lm.Model.load(models.dense(np.ones((2, 3), "f4"))).declaration
    assert with_explicit_flattening(declaration) is declaration.content


def test_convert_writes_the_repaired_file_with_its_metadata_and_labels(tmp_path):
    cli("convert", FIRST_DIGITS, tmp_path / "repaired.tflite")
    repaired = lm.Model.load(tmp_path / "repaired.tflite")
    assert repaired.declaration.nodes()[0].operator.name == "RESHAPE"
    assert repaired.metadata == lm.Model.load(FIRST_DIGITS).metadata
    content = repaired.declaration.content
    directory = int.from_bytes(content[-6:-2], "little")  # The phone's readers trust this offset.
    assert content[directory : directory + 4] == b"PK\1\2"
    assert lm.Task(repaired).run(lm.example_path("digit_7.png")).classes[0].label == "seven"
