"""Models and labelled sets for the tests of measuring."""

import json

import numpy as np
from numpy import float32, int32, uint8
from PIL import Image

import litemirror as lm
from models import ADD, FULLY_CONNECTED, RESHAPE
from tflite_writer import Graph, model

FLOAT_DIGITS = lm.example_path("digits_float.tflite")
DIGIT_SET = lm.example_path("digits")
DIGIT_LABELS = "zero one two three four five six seven eight nine".split()
SOFTMAX, FLOOR_MOD, QUANTIZE, DEQUANTIZE, RELU = 25, 95, 114, 6, 19


def chain(widths, *, spoiled=None, named=True, split_after=()):
    """Dense layers of these widths. The ``spoiled`` one has noise on its weights.

    After each layer in ``split_after`` comes a FLOOR_MOD, which XNNPACK does not take.
    """
    graph = Graph()
    graph.inputs = [current] = [graph.tensor("x", "float32", (1, widths[0]))]
    for layer, shape in enumerate(zip(widths[1:], widths, strict=False)):
        random = np.random.default_rng(layer)
        weights = random.normal(0, shape[1] ** -0.5, shape)
        if layer == spoiled:
            weights += random.normal(0, 0.1 * weights.std(), shape)
        operands = [current, graph.constant(f"weights_{layer}", float32(weights)), -1]
        current = graph.tensor(f"dense_{layer}" if named else "", "float32", (1, shape[0]))
        graph.operator(FULLY_CONNECTED, operands, [current], (8, {0: uint8(0)}))
        if layer in split_after:
            operands = [current, graph.constant(f"divisor_{layer}", float32([100]))]
            current = graph.tensor(f"rest_{layer}", "float32", (1, shape[0]))
            graph.operator(FLOOR_MOD, operands, [current])
    graph.outputs = [current]
    return model([graph])


def brightest_pixel(width, height=1):
    """A classifier without labels, whose classes are the pixels of a grey picture."""
    graph = Graph()
    graph.inputs = [graph.tensor("image", "float32", (1, height, width, 1))]
    row, scores = (graph.tensor(name, "float32", (1, width * height)) for name in ("row", "scores"))
    graph.operator(RESHAPE, [0, graph.constant("shape", int32([1, -1]))], [row])
    graph.operator(SOFTMAX, [row], [scores], (9, {0: float32(1)}))
    graph.outputs = [scores]
    return model([graph])


def pixel_set(folder, pictures):
    """``pictures`` maps each file's path to its row of pixels."""
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.atleast_2d(uint8(pixels))).save(folder / name)
    return folder


def fixed_yolo(rows):
    """A YOLOv8 with two classes that gives these rows of centre, size and scores on any photo."""
    table = np.zeros((1, 6, max(len(rows), 84)), float32)
    table[0, :, : len(rows)] = np.transpose(rows)
    graph = Graph()
    graph.inputs = [graph.tensor("image", "float32", (1, 64, 64, 3))]
    graph.outputs = [graph.tensor("table", "float32", table.shape)]
    graph.operator(ADD, [graph.constant("rows", table), graph.constant("0", float32([0]))], [1])
    return model([graph])


def passing_on(shape, operator=RELU, given=("float32",), gives=("float32",)):
    """One operator. Each end is a type, with a scale and a zero point if it is quantized."""
    graph = Graph()
    for name, (dtype, *quantization) in ("x", given), ("y", gives):
        parameters = dict(zip(("scale", "zero_point"), quantization, strict=False))
        graph.tensor(name, dtype, shape, **parameters)
    graph.inputs, graph.outputs = [0], [1]
    graph.operator(operator, [0], [1])
    return model([graph])


def write_coco(path, images, annotations, categories, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = {"images": images, "annotations": annotations, "categories": categories}
    path.write_text(json.dumps(data), encoding)
    return path
