"""The peak memory of ``evaluate`` on a large COCO file, with as many boxes as a detector gives."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tflite_writer import Graph, model

IMAGES, DETECTIONS, ANNOTATIONS, POLYGON_POINTS = 20_000, 300, 7, 24
SIDE, CANDIDATES = 128, 336
TARGET_MB = 600
ADD = 0

PEAK_MEMORY = """
import sys, litemirror as lm
from PIL import Image
model, data, images, detections, *labels = sys.argv[1:]
task = {"decoder": {"kind": "yolo", "units": "shares", "labels": labels}}
assert len(lm.Task(model, task).run(Image.new("RGB", (64, 48))).detections) == int(detections)
assert lm.evaluate(model, data, task).count == int(images)
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def detector(class_count):
    """A YOLOv8 that gives the same boxes, none of which overlap, on any photo."""
    numbers = np.arange(DETECTIONS)
    table = np.zeros((1, 4 + class_count, CANDIDATES), np.float32)
    table[0, :2, numbers] = (np.transpose(np.divmod(numbers, 18)) + 0.5) / 18
    table[0, 2:4, numbers] = 1 / 18
    table[0, 4 + numbers % class_count, numbers] = np.linspace(0.9, 0.3, DETECTIONS)
    graph = Graph()
    graph.inputs = [graph.tensor("image", "float32", (1, SIDE, SIDE, 3))]
    graph.outputs = [graph.tensor("table", "float32", table.shape)]
    operands = [graph.constant("rows", table), graph.constant("zero", np.float32([0]))]
    graph.operator(ADD, operands, graph.outputs)
    return model([graph])


def coco_file(folder, labels):
    """Each annotation is on one of the detector's boxes, and has a polygon."""
    random, cell = np.random.default_rng(0), SIDE / 18
    Image.new("RGB", (SIDE, SIDE)).save(folder / "0.jpg")
    for number in range(1, IMAGES):
        os.link(folder / "0.jpg", folder / f"{number}.jpg")
    images = [
        {"id": number, "file_name": f"{number}.jpg", "width": SIDE, "height": SIDE}
        for number in range(IMAGES)
    ]
    annotations = [
        {
            "id": number,
            "image_id": number // ANNOTATIONS,
            "category_id": box % len(labels),
            "bbox": [box // 18 * cell, box % 18 * cell, cell, cell],
            "area": cell * cell,
            "iscrowd": 0,
            "segmentation": [random.uniform(0, SIDE, 2 * POLYGON_POINTS).round(2).tolist()],
        }
        for number, box in enumerate(
            random.integers(DETECTIONS, size=IMAGES * ANNOTATIONS).tolist()
        )
    ]
    categories = [{"id": number, "name": label} for number, label in enumerate(labels)]
    path = folder / "instances.json"
    with path.open("w") as file:
        json.dump({"images": images, "annotations": annotations, "categories": categories}, file)
    return path


def peak_megabytes(class_count):
    labels = [f"class_{number}" for number in range(class_count)]
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "detector.tflite")
        path.write_bytes(detector(class_count))
        arguments = path, coco_file(Path(name), labels), str(IMAGES), str(DETECTIONS), *labels
        command = [sys.executable, "-W", "ignore", "-c", PEAK_MEMORY, *arguments]
        return int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout) * 1024 / 1e6


def main(corpus):
    print(f"| `evaluate` on {IMAGES:,} COCO images | Peak memory | Target |\n|---|---|---|")
    for class_count, classes in (1, "One class"), (80, "80 classes"):
        peak = peak_megabytes(class_count)
        missed = ", missed" * (peak >= TARGET_MB)
        print(f"| {classes} | {peak:.0f} MB | {TARGET_MB} MB{missed} |", flush=True)
