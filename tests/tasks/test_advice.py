"""Models that a task cannot run or read as it stands, and whether the advice then works."""

import numpy as np
import pytest
from numpy import float32, int32

import litemirror as lm
import models
from support import photo
from task_models import STATED, giving
from tflite_writer import Graph, model

SPACE_TO_DEPTH, SPACE_TO_DEPTH_OPTIONS, GATHER = 26, 19, 36
WORDS = {"inputs": [{"vocabulary": ["<PAD>", "<UNKNOWN>", "a", "b"], "pattern": " "}]}


def in_blocks(side):
    graph = Graph()
    graph.inputs = [graph.tensor("x", "float32", (1, -1, -1, 3))]
    graph.outputs = [graph.tensor("y", "float32", (1, -1, -1, 3 * side * side))]
    graph.operator(SPACE_TO_DEPTH, [0], [1], (SPACE_TO_DEPTH_OPTIONS, {0: int32(side)}))
    return model([graph])


def tagger(tokens):
    """Nine scores for each token."""
    graph = Graph()
    graph.inputs = [graph.tensor("input_ids", "int32", (1, tokens))]
    graph.outputs = [graph.tensor("logits", "float32", (1, tokens, 9))]
    table = graph.constant("table", float32(np.arange(36).reshape(4, 9)))
    graph.operator(GATHER, [table, 0], [1])
    return model([graph])


@pytest.mark.parametrize(("side", "size"), [(32, (192, 160)), (4, (200, 152)), (14, (196, 154))])
def test_the_multiple_that_an_image_needs_is_named(side, size):
    keywords = STATED | {"decoder": "raw"}
    words = f"multiples of {side}. Set size, such as {size[0]}x{size[1]}"
    with pytest.raises(lm.AllocationError, match=words) as error:
        lm.Task(in_blocks(side), **keywords).run(photo((200, 150)))
    assert error.value.arguments == ("size",)
    result = lm.Task(in_blocks(side), size=size, **keywords).run(photo((200, 150)))
    assert result.outputs[0].shape[1:3] == (size[1] // side, size[0] // side)


@pytest.mark.parametrize("tokens", [-1, 3])
def test_scores_for_each_token_are_not_classes(tmp_path, tokens):
    path = tmp_path / "model.tflite"
    path.write_bytes(tagger(tokens))
    (tmp_path / "labels.txt").write_text("\n".join("abcdefghi"))
    with pytest.warns(lm.AssumedInputWarning, match="scores for each token"):
        result = lm.Task(path, WORDS).run("a b a")
    assert (result.classes, result.outputs[0].shape) == (None, (1, 3, 9))
    with pytest.raises(lm.InvalidOptionError, match="a row of scores"):
        lm.Task(path, WORDS, decoder="classes")


def test_a_search_is_advised_only_where_one_can_run():
    with pytest.raises(lm.UnsettledTaskError, match="--search"):
        lm.Task(giving([[1, 2]], image=(1, 3, 64, 64))).run(photo())
    with pytest.raises(lm.UnsettledTaskError) as error:
        lm.Task(models.identity("float32", (1, 3, 64, 64)), decoder="raw").run(photo())
    assert "--search" not in str(error.value)


def test_odd_boxes_get_the_keys_of_their_own_decoder():
    detector = giving([[[0.1, 0.1, 0.5, 0.5]] * 3], [[[0.9]] * 3])
    decoder = {"kind": "candidates", "box_format": "corners", "units": "pixels"}
    with pytest.warns(
        lm.SuspectOutputWarning, match="no area. Set the decoder's units or box_format"
    ):
        lm.Task(detector, {"decoder": decoder}, **STATED).run(photo((64, 64)))
