"""Train the digit classifier in examples/data, export it twice, and save held-out images.

    pip install scikit-learn && python examples/training/train_digits.py

digits_float.tflite has the trained weights as they are, and digits.tflite has them quantized to
int8. The two files have the same operators and tensor names.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine
Learning Repository, CC BY 4.0), as scikit-learn ships it: 1,797 images of 8x8 pixels.
"""

import sys
from pathlib import Path

import numpy as np
from numpy import float32, uint8
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import litemirror as lm
import tflite_writer

LABELS = "zero one two three four five six seven eight nine".split()
FULLY_CONNECTED, RESHAPE, SOFTMAX = 9, 22, 25
IMAGES_A_CLASS = 20


def split():
    """Training and held-out images (white on black, 0 to 255), then their digits."""
    digits = load_digits()
    pixels = np.round(digits.images * 255 / 16).astype(uint8)
    return train_test_split(pixels, digits.target, test_size=0.2, random_state=0)


def flattened_image(graph, dtype, *quantization):
    """The input, and its pixels as a row. Without the RESHAPE, LiteRT's GPU gives wrong answers."""
    image = graph.tensor("image", dtype, (-1, 8, 8, 1), *quantization)
    row = graph.tensor("row", dtype, (-1, 64), *quantization)
    graph.operator(RESHAPE, [image, graph.constant("row_shape", np.int32([-1, 64]))], [row])
    return image, row


def export_int8(network, calibration):
    graph = tflite_writer.Graph()
    scale = 1 / 255
    image, current = flattened_image(graph, "int8", scale, -128)
    values = calibration
    for layer, (weights, bias) in enumerate(zip(network.coefs_, network.intercepts_, strict=True)):
        relu = layer == 0
        values = np.maximum(values @ weights + bias, 0 if relu else -np.inf)
        step = np.abs(weights).max() / 127
        operands = [
            current,
            graph.constant(f"weights_{layer}", np.round(weights.T / step).astype("i1"), scale=step),
            graph.constant(
                f"bias_{layer}", np.round(bias / (scale * step)).astype("i4"), scale=scale * step
            ),
        ]
        scale = np.ptp(values) / 255
        zero_point = round(-128 - values.min() / scale)
        current = graph.tensor(f"dense_{layer}", "int8", (-1, bias.size), scale, zero_point)
        graph.operator(FULLY_CONNECTED, operands, [current], (8, {0: uint8(relu)}), version=4)
    scores = graph.tensor("scores", "int8", (-1, 10), 1 / 256, -128)
    graph.operator(SOFTMAX, [current], [scores], (9, {0: float32(1)}), version=2)
    return with_metadata(graph, image, scores)


def export_float(network):
    graph = tflite_writer.Graph()
    image, current = flattened_image(graph, "float32")
    for layer, (weights, bias) in enumerate(zip(network.coefs_, network.intercepts_, strict=True)):
        relu = layer == 0
        operands = [
            current,
            graph.constant(f"weights_{layer}", float32(weights.T)),
            graph.constant(f"bias_{layer}", float32(bias)),
        ]
        current = graph.tensor(f"dense_{layer}", "float32", (-1, bias.size))
        graph.operator(FULLY_CONNECTED, operands, [current], (8, {0: uint8(relu)}))
    scores = graph.tensor("scores", "float32", (-1, 10))
    graph.operator(SOFTMAX, [current], [scores], (9, {0: float32(1)}))
    return with_metadata(graph, image, scores)


def with_metadata(graph, image, scores):
    graph.inputs, graph.outputs = [image], [scores]
    about_image = {
        0: "image",
        1: "One digit, white on black, filling the height of the picture",
        3: {0: uint8(2), 1: {0: uint8(2)}},  # An image, in grey.
        4: [{0: uint8(1), 1: {0: float32([0]), 1: float32([255])}}],  # Mean and std.
    }
    about_scores = {0: "scores", 1: "Each digit's probability", 6: [{0: "labels.txt", 2: uint8(2)}]}
    metadata = {
        0: "Digit classifier",
        1: "Trained on the UCI handwritten digits of E. Alpaydin and C. Kaynak (CC BY 4.0)",
        3: [{2: [about_image], 3: [about_scores]}],
        5: "Apache-2.0",
    }
    signatures = {"classify": (0, {"image": image}, {"scores": scores})}
    return tflite_writer.model([graph], signatures, metadata, {"labels.txt": "\n".join(LABELS)})


def main(folder):
    train, test, train_digits, test_digits = split()
    features = train.reshape(-1, 64) / 255
    network = MLPClassifier([64], alpha=0.01, max_iter=1000, random_state=0)
    network.fit(features, train_digits)
    (folder / "digits.tflite").write_bytes(export_int8(network, features))
    (folder / "digits_float.tflite").write_bytes(export_float(network))
    for digit in (2, 4, 7):
        Image.fromarray(test[test_digits == digit][0]).save(folder / f"digit_{digit}.png")
    for digit, label in enumerate(LABELS):
        subfolder = folder / "digits" / label
        subfolder.mkdir(parents=True, exist_ok=True)
        for number, pixels in enumerate(test[test_digits == digit][:IMAGES_A_CLASS]):
            Image.fromarray(pixels).save(subfolder / f"{number}.png")

    with lm.Interpreter(folder / "digits.tflite") as interpreter:
        (scores,) = interpreter.run((test[..., None].astype(int) - 128).astype("i1"))
    print(f"held-out images right: {(scores.argmax(1) == test_digits).sum()} of {len(test)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "data")
