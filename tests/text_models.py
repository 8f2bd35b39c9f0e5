"""Models with a tokenizer in their metadata. Each output is an input, cast to float32."""

from numpy import uint8

from models import CAST
from tflite_writer import Graph, model

_VOCABULARY = [{0: "vocab.txt", 2: uint8(5)}]


def _casts(names, dtype, shape, metadata=None, vocabulary=None):
    graph = Graph()
    for name in names:
        graph.inputs.append(graph.tensor(name, dtype, shape))
        graph.outputs.append(graph.tensor(f"{name}_out", "float32", shape))
        graph.operator(CAST, graph.inputs[-1:], graph.outputs[-1:])
    files = vocabulary and {"vocab.txt": vocabulary}
    return model([graph], metadata=metadata and {0: "Text", 3: [metadata]}, files=files)


def bare(*names, dtype="int32", shape=(1, 8)):
    return _casts(names, dtype, shape)


def regex(vocabulary, pattern=r"[^\w\']+", dtype="int32", shape=(1, 8)):
    unit = {0: uint8(6), 1: {0: pattern, 1: _VOCABULARY}}
    return _casts(["x"], dtype, shape, {2: [{4: [unit]}], 3: [{0: "y"}]}, vocabulary)


def bert(vocabulary, shape=(1, 8), kind=4):
    """Only the metadata names the inputs. ``kind`` 5 declares SentencePiece instead."""
    about = {
        2: [{0: name} for name in ("segment_ids", "ids", "mask")],
        3: [{0: name} for name in "xyz"],
        5: [{0: uint8(kind), 1: {0: _VOCABULARY}}],
    }
    return _casts("abc", "int32", shape, about, vocabulary)
