"""WordPiece from end to end, on a published model that is downloaded from Hugging Face."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import litemirror as lm

hub = pytest.importorskip("huggingface_hub")
onnxruntime = pytest.importorskip("onnxruntime")
tokenizers = pytest.importorskip("tokenizers")

DECODER = {"kind": "embedding", "pooling": "mean"}
TEXTS = ["Héllo, WÖRLD! It's unaffable.", "", "中文 and 😀\u00a0[MASK]\u200b\tend", "x" * 120]


@pytest.fixture(scope="module")
def files():
    names = {"model": "onnx/model.onnx", "words": "vocab.txt", "tokenizer": "tokenizer.json"}
    try:
        return {
            key: hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", name) for key, name in names.items()
        }
    except Exception as error:  # The kind of error depends on the hub's HTTP client.
        pytest.skip(f"cannot download Xenova/all-MiniLM-L6-v2: {error}")


@pytest.fixture(scope="module")
def task(files):
    return lm.Task(files["model"], {"inputs": [{"vocabulary": files["words"]}], "decoder": DECODER})


def test_cosines_are_those_that_the_makers_publish(task):
    texts = "The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."
    vectors = np.array([task.run(text).embedding for text in texts])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = (vectors @ vectors.T)[np.triu_indices(3, 1)]
    assert_allclose(cosines, [0.6660, 0.1046, 0.1411], atol=1e-3)


def test_embeddings_are_those_of_the_models_own_tokenizer_and_plain_onnx_runtime(files, task):
    tokenizer = tokenizers.Tokenizer.from_file(files["tokenizer"])
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    session = onnxruntime.InferenceSession(files["model"])
    for text in TEXTS:
        encoded = tokenizer.encode(text)
        rows = encoded.ids, encoded.attention_mask, encoded.type_ids
        names = "input_ids", "attention_mask", "token_type_ids"
        (vectors,) = session.run(None, dict(zip(names, np.int64(rows)[:, None], strict=True)))
        expected = vectors[0, : sum(encoded.attention_mask)].mean(axis=0)
        assert_allclose(task.run(text).embedding, expected, atol=1e-4)


def test_a_saved_task_needs_no_tokenizer_file_and_cuts_where_it_did(files, task, tmp_path):
    shutil.copy(files["tokenizer"], tmp_path / "tokenizer.json")
    given = {"inputs": [{"vocabulary": tmp_path / "tokenizer.json"}], "decoder": DECODER}
    lm.infer_task(task.model, given).save(tmp_path / "task.json")
    (tmp_path / "tokenizer.json").unlink()
    saved = lm.Task(task.model, tmp_path / "task.json")
    assert_allclose(saved.run(TEXTS[0]).embedding, task.run(TEXTS[0]).embedding, atol=1e-5)
    with pytest.warns(lm.AssumedInputWarning, match="first 128 tokens") as caught:
        assert saved.run("word " * 600).outputs[0].shape == (1, 128, 384)
    assert len(caught) == 1
