import numpy as np
from numpy import float32, int32
from numpy.testing import assert_allclose

import litemirror as lm
from models import GATHER
from task_models import WIDE, giving, task
from tflite_writer import Graph, model

VECTORS = np.random.default_rng(0).normal(size=(4, 128)).astype(float32)


def test_a_row_of_a_usual_size_is_an_embedding_until_it_has_labels():
    content = giving(VECTORS[:1])
    assert '"classes"' in lm.infer_task(content).assumed[-1]
    assert_allclose(task(content).run(WIDE).embedding, VECTORS[0])
    unit = task(content, normalize=True).run(WIDE).embedding
    assert_allclose(unit, VECTORS[0] / np.linalg.norm(VECTORS[0]), rtol=1e-6)
    assert task(content, labels=["x"] * 128).run(WIDE).classes[0].index == VECTORS[0].argmax()


def test_tokens_are_pooled_without_their_padding():
    graph = Graph()
    graph.inputs = [graph.tensor(name, "int32", (1, 6)) for name in ("input_ids", "attention_mask")]
    graph.outputs = [graph.tensor("tokens", "float32", (1, 6, 128))]
    graph.operator(GATHER, [graph.constant("table", VECTORS), graph.inputs[0]], graph.outputs)
    words = {"vocabulary": ["<PAD>", "<UNKNOWN>", "good", "film"], "tokenizer": "regex"}
    content = model([graph])
    assert_allclose(task(content, words).run("good film").embedding, VECTORS[2:].mean(0), rtol=1e-6)
    first = task(content, words, pooling="first")
    assert_allclose(first.run(int32([[3] * 6]), int32([[1] * 6])).embedding, VECTORS[3])
