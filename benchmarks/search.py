"""The time of ``search_task`` over one ``evaluate``, where no trial is clearly behind."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

import litemirror as lm

PHOTOS, TARGET = 300, 10
MODELS = {
    "MLPerf's CIFAR ResNet": "tflite/mlperf_resnet_cifar10_float32.tflite",
    "Teachable Machine": "families/teachable_machine_float.tflite",
}


def write_photos(folder, source):
    """Crops of 320x240 in two classes by chance, which is the search's worst case."""
    random = np.random.default_rng(0)
    for number in range(PHOTOS):
        left, top = random.integers(0, np.subtract(source.size, (320, 240))).tolist()
        path = folder / str(number % 2) / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        source.crop((left, top, left + 320, top + 240)).save(path)


def least_seconds(function, *arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def main(corpus):
    warnings.simplefilter("ignore", lm.AssumedInputWarning)
    print(f"| On {PHOTOS} photos | `search_task` | `evaluate` | Ratio | Target |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        write_photos(Path(folder), Image.open(corpus / "tflite/inputs/cats_and_dogs.jpg"))
        for name, file in MODELS.items():
            search = least_seconds(lm.search_task, corpus / file, folder)
            once = least_seconds(lm.evaluate, corpus / file, folder)
            print(f"| {name} | {search:.2f} s | {once:.2f} s | {search / once:.1f} | {TARGET} |")
